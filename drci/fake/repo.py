"""One repository's state, and the builders that tests fill it with."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import timedelta

from drci.fake.issues import Comment, Issue, Pull
from drci.fake.outcomes import Outcome
from drci.fake.runs import Artifact, Check, Job, Run, Workflow
from drci.fake.world import NOW, SECOND, Commit, World

MAINTAINER = "maintainer"
AGE = timedelta(days=365)


class FakeRepo:
    def __init__(self, world: World, name: str, *, trunk: str, private: bool, writers: Iterable[str]) -> None:
        self.world, self.id, self.name, self.trunk, self.private = world, world.next_id(), name, trunk, private
        self.writers = {MAINTAINER, *writers}
        self.commits: dict[str, Commit] = {}
        self.branches = {trunk: self.new_commit(None, "Start", MAINTAINER, trunk, ["README.md"], AGE)}
        self.issues: dict[int, Issue] = {}  # pull requests too
        self.pulls: dict[int, Pull] = {}
        self.comments: dict[int, Comment] = {}
        self.workflows: dict[str, Workflow] = {}  # by file name
        self.runs: dict[int, Run] = {}
        self.jobs: dict[int, Job] = {}
        self.jobs_by_check_run: dict[int, Job] = {}
        self.artifacts: dict[int, Artifact] = {}
        self.runs_at: defaultdict[str, list[Run]] = defaultdict(list)
        self.checks_at: defaultdict[str, list[Check]] = defaultdict(list)
        self.statuses_at: defaultdict[str, dict[str, Check]] = defaultdict(dict)
        self.protection: dict[str, list[str]] = {}  # the required checks, by branch
        self.rulesets: dict[str, list[str]] = {}  # the same
        self.required_workflows: dict[str, list[str]] = {}  # their paths, by branch
        self.has_issues = True
        self.files: dict[str, str] = {}  # their text, on every branch
        self.on_rerun: Callable[[Run, list[Job]], object] = lambda run, jobs: None
        self.patches: dict[str, str] = {}  # by file, for whichever PR changes it
        self.on_dispatch: Callable[[Run], object] = lambda run: None

    @property
    def owner(self) -> str:
        return self.name.partition("/")[0]

    @property
    def tip(self) -> Commit:
        return self.branches[self.trunk]

    def resolve(self, ref: str) -> Commit:
        found = self.branches.get(ref) or self.commits.get(ref)
        return found or {sha[: len(ref)]: commit for sha, commit in self.commits.items()}[ref]

    def new_commit(
        self, parent: Commit | None, title: str, author: str, branch: str, files: Iterable[str], ago: timedelta
    ) -> Commit:
        """A commit that no branch points at yet. Unless dated, it is later than its parent and the trunk's tip."""
        time = self.world.now(ago)
        if parent and not ago:
            time = max(time, parent.time + SECOND, self.tip.time + SECOND)
        sha = _sha(str(self.world.next_id()))
        self.commits[sha] = Commit(sha, title, author, time, branch, tuple(files), parent)
        return self.commits[sha]

    def commit(
        self,
        title: str = "Change something",
        *,
        ago: timedelta = NOW,
        files: Iterable[str] = (),
        author: str = MAINTAINER,
        branch: str | None = None,
    ) -> Commit:
        """Push to the trunk, or to another branch, which starts from the trunk if it is new."""
        branch = branch or self.trunk
        self.branches[branch] = self.new_commit(self.branches.get(branch, self.tip), title, author, branch, files, ago)
        return self.branches[branch]

    def issue(
        self, title: str, body: str = "", *, labels: Iterable[str] = (), author: str = MAINTAINER, ago: timedelta = NOW
    ) -> Issue:
        number, now = self._next_number(), self.world.now(ago)
        self.issues[number] = Issue(
            repo=self,
            number=number,
            title=title,
            author=author,
            body=body,
            created_at=now,
            updated_at=now,
            labels=list(labels),
        )
        return self.issues[number]

    def open_pull(
        self,
        title: str = "Propose something",
        *,
        files: Iterable[str] = ("change.py",),
        at: Commit | None = None,
        base: str | None = None,
        branch: str | None = None,
        author: str = "contributor",
        body: str = "",
        fork: bool = False,
        draft: bool = False,
        number: int | None = None,
        ago: timedelta = NOW,
    ) -> Pull:
        """A pull request of one commit, made on top of `at` or else of its base's tip."""
        number, base = number or self._next_number(), base or self.trunk
        start = at or self.branches[base]
        pull = Pull(
            repo=self,
            number=number,
            title=title,
            author=author,
            body=body,
            created_at=self.world.now(ago),
            updated_at=self.world.now(ago),
            head=start,
            branch=branch or f"change-{number}",
            base=base,
            base_snapshot=start,
            fork=fork,
            draft=draft,
        )
        pull.push(title, files=files, ago=ago)
        self.issues[number] = self.pulls[number] = pull
        return pull

    def workflow(
        self, name: str, file: str | None = None, *, inputs: Collection[str] | None = None, run_name: str = ""
    ) -> Workflow:
        """The workflow of this name, made if need be. "Unit tests" lives in unit-tests.yml unless told otherwise."""
        if not file and (known := next((found for found in self.workflows.values() if found.name == name), None)):
            return known
        file = file or re.sub(r"\W+", "-", name.lower()) + ".yml"
        return self.workflows.setdefault(file, Workflow(self.world.next_id(), name, file, inputs, run_name))

    def run(
        self,
        target: Commit | Pull,
        workflow: str | Workflow = "CI",
        jobs: Mapping[str, Outcome] | None = None,
        *,
        event: str | None = None,
        onto: Commit | None = None,
        bare: bool = False,
        conclusion: str | None = None,
        ago: timedelta | None = None,
    ) -> Run:
        """Run a workflow on a commit or a PR's head, when that was pushed. `conclusion` is for a run with no jobs."""
        pull, commit = (target, target.head) if isinstance(target, Pull) else (None, target)
        time = commit.time if ago is None else self.world.now(ago)
        checked_out = f"{commit.sha[:7]} {commit.title}"
        if pull and not bare:
            trunk = list(self.branches[pull.base].lineage())
            onto = onto or next((tip for tip in trunk if tip.time <= time), trunk[-1])
            checked_out = f"{_sha(commit.sha + onto.sha)[:7]} Merge {commit.sha} into {onto.sha}"
        run = Run(
            repo=self,
            id=self.world.next_id(),
            suite_id=self.world.next_id(),
            workflow=self.workflow(workflow) if isinstance(workflow, str) else workflow,
            commit=commit,
            branch=commit.branch,
            event=event or ("pull_request" if pull else "push"),
            checked_out=checked_out,
            created_at=time,
            updated_at=time,
            fork_owner=pull.fork_owner if pull else None,
            jobless_conclusion=conclusion,
        )
        run.start(jobs or {}, time)
        self.runs[run.id] = run
        self.runs_at[commit.sha].append(run)
        return run

    def check(
        self, commit: Commit, name: str, conclusion: str | None, *, app: str = "linter", title: str = ""
    ) -> Check:
        check = Check(self.world.next_id(), name, conclusion, self.world.now(), app, title)
        self.checks_at[commit.sha].append(check)
        return check

    def status(self, commit: Commit, context: str, state: str, description: str = "") -> Check:
        status = Check(self.world.next_id(), context, state, self.world.now(), title=description)
        self.statuses_at[commit.sha][context] = status
        return status

    def _next_number(self) -> int:
        return max(self.issues, default=0) + 1


def _sha(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:40]
