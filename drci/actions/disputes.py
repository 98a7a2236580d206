"""Records that someone has called a verdict wrong, with the evidence that it rested on."""

from drci.history import evidence_file
from drci.model.ci import Comment, Pull
from drci.model.records import Dispute
from drci.project import Project
from drci.render.summary import headline
from drci.render.words import one_line
from drci.secrets import without_secrets
from drci.store import disputes
from drci.sync.evidence import completed, outline_evidence
from drci.sync.head import read_logs, sync_head
from drci.sync.trunk import sync_trunk
from drci.triage import assess

NOTE_LIMIT = 1000


def record(project: Project, pull: Pull, comment: Comment, note: str) -> None:
    """Saves the stored evidence, which the comment was made from. A PR that is not stored is read first."""
    head, judged = project.store.head(pull.number), project.store.report(pull.number)
    if head is None or judged is None:
        project.store.save_pulls([pull])
        head = sync_head(project, pull)
        read_logs(project, pull, head)
        sync_trunk(project, head.trunk, project.now())
    evidence = completed(project, outline_evidence(project, judged.pull if judged else pull, head))
    report = judged or assess(evidence).report
    dispute = Dispute(
        id=comment.id,
        number=pull.number,
        head_sha=report.pull.head_sha,
        author=comment.author,
        time=comment.created_at,
        note=one_line(without_secrets(note), NOTE_LIMIT),
        status=report.status.value,
        headline=headline(report),
    )
    disputes.save(project.store, dispute, evidence_file.as_bytes(evidence).decode())
