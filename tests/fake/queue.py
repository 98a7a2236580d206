"""A merge queue, and the rule by which GitHub merges, for a test to drive."""

from drci.fake.world import NOW, SECOND

PASSING = ("success", "neutral", "skipped")


def enqueue(pull, outcome, *, ago=NOW, behind=None, event="merge_group"):
    """Makes the PR's entry, and runs CI on it unless `outcome` is None. Returns the entry's commit."""
    repo = pull.repo
    if pull.queued:
        dequeue(pull, "MANUAL", ago=ago + SECOND)
    parent = behind or repo.tip
    branch = f"gh-readonly-queue/main/pr-{pull.number}-{parent.sha}"
    repo.branches[branch] = commit = repo.new_commit(parent, pull.title, pull.author, branch, pull.files, ago)
    pull.queued = True
    if outcome is not None:
        repo.run(commit, "CI", outcome if isinstance(outcome, dict) else {"test": outcome}, event=event)
    return commit


def dequeue(pull, reason, *, ago=NOW):
    """As on GitHub, the entry's runs go on."""
    for branch in [name for name in pull.repo.branches if name.startswith(f"gh-readonly-queue/main/pr-{pull.number}-")]:
        del pull.repo.branches[branch]
    pull.queued = False
    pull.removals.append((reason, pull.repo.world.now(ago)))


def land(pull, commit):
    dequeue(pull, "MERGE")
    pull.repo.branches["main"] = pull.merge_commit = commit
    pull.close(ago=pull.repo.world.now() - commit.time)


def may_merge(repo, commit):
    """Whether the newest result of each check that main requires lets the commit through."""
    jobs = {job.name: job.outcome.conclusion for run in repo.runs_at[commit.sha] for job in run.latest}
    results = jobs | {
        check.name: check.conclusion for check in (*repo.checks_at[commit.sha], *repo.statuses_at[commit.sha].values())
    }
    return all(results.get(name) in PASSING for name in repo.rulesets["main"])
