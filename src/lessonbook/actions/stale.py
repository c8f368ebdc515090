"""Tells the maintainers of a lesson that cites something which has gone."""

from lessonbook.actions.recording import capture
from lessonbook.corpus.local import LocalCorpus
from lessonbook.journal.events import FeedbackEvent
from lessonbook.journal.standing import solution_version, words_version
from lessonbook.records.model import Record

# With one name, the flag has one id on every node, and is never the author's.
TOOLS_AGENT = "lessons"


def flag_if_gone(corpus: LocalCorpus, record: Record) -> str:
    """The warning for a lesson that cites what this checkout lacks."""
    if not record.cites:
        return ""
    from lessonbook.records.checkout import gone, gone_warning

    project = corpus.project
    if not (warning := gone_warning(record, project)):
        return ""
    from lessonbook.git.objects import was_removed

    # The fleet is told once, and only if the default branch has lost it too.
    cites = (each.partition("#")[::2] for each in gone(record, project))
    if any(was_removed(project.folders[-1], path, part, record.updated) for path, part in cites):
        flag = FeedbackEvent(subject=record.subject, outcome="stale", note=warning)
        flag.version, flag.words = solution_version(record), words_version(record)
        flag.once = f"{record.subject} {flag.version} {record.cites}"
        flag.project = corpus.project.name if record.projects else ""
        capture(corpus, TOOLS_AGENT, [flag])
    return warning
