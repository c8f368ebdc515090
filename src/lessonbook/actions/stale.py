"""Tells the maintainers of a lesson that cites something which has gone."""

import re
from contextlib import suppress

from lessonbook.actions.recording import capture
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError
from lessonbook.journal.events import FeedbackEvent
from lessonbook.journal.standing import solution_version, words_version
from lessonbook.records.model import Record

_AGENT = "lessons"  # with one name, the flag has one id on every node, and is never the author's
_DEFAULT_BRANCHES = (
    *("refs/remotes/*/HEAD", "refs/remotes/*/main", "refs/remotes/*/master"),
    *("refs/heads/main", "refs/heads/master"),
)
# A partial clone would ask its remote for the old files.
_ENVIRONMENT = {"GIT_NO_LAZY_FETCH": "1", "GIT_LITERAL_PATHSPECS": "0"}


def flag_if_gone(corpus: LocalCorpus, record: Record) -> str:
    """The warning for a lesson that cites what this checkout lacks.

    The fleet is told once, and only if the default branch has lost it too.
    """
    if not record.cites:
        return ""
    from lessonbook.records.cites import gone, gone_warning

    warning = gone_warning(record, corpus.project)
    if warning and any(_was_removed(corpus, record, e) for e in gone(record, corpus.project)):
        flag = FeedbackEvent(subject=record.subject, outcome="stale", note=warning)
        flag.version, flag.words = solution_version(record), words_version(record)
        flag.once = f"{record.subject} {flag.version} {record.cites}"
        flag.project = corpus.project.name if record.projects else ""
        capture(corpus, _AGENT, [flag])
    return warning


def _was_removed(corpus: LocalCorpus, record: Record, cite: str) -> bool:
    """Whether the default branch once had the cite, and its file there is now as it is here."""
    from lessonbook.git.runner import Git

    git = Git(corpus.project.folders[-1], environment=_ENVIRONMENT, seconds=2)
    path, _, part = cite.partition("#")
    files = ["--", f":(literal){path}", *(["*.mk"] if part else [])]  # a Makefile includes those
    once_had = [f"-G(^|[^[:alnum:]_-]){re.escape(part)}($|[^[:alnum:]_-])"] if part else []
    with suppress(LessonsError):
        is_shallow = git.optional("rev-parse", "--is-shallow-repository") == "true"
        # Without its history, a branch that has gone on since the lesson is taken to have had it.
        history = [f"--since={record.updated} 23:59"] if is_shallow else [*once_had, *files]
        tips = set(git.text("for-each-ref", "--format=%(objectname)", *_DEFAULT_BRANCHES).split())
        same = (tip for tip in tips if not git.attempt("diff", "--quiet", tip, *files).code)
        return not tips or any(git.optional("log", "-1", "--format=%H", t, *history) for t in same)
    return False
