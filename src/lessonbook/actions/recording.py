"""Recording events in the journal, and sending them without keeping an agent waiting."""

import os
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from lessonbook.corpus.local import LocalCorpus
from lessonbook.corpus.location import await_join, choose, joined_root
from lessonbook.errors import LessonsError
from lessonbook.failures.identity import recurrence_id
from lessonbook.failures.reading import Failure, read_failure
from lessonbook.files import is_held, take_lock
from lessonbook.journal import events
from lessonbook.journal.database import JournalError
from lessonbook.journal.standing import solution_version
from lessonbook.project import Project
from lessonbook.records.model import Record
from lessonbook.search.ranking import Findings
from lessonbook.state import join_lock
from lessonbook.text import one_line, shorten

EXCERPT = 2000
_SCANNED = 100_000
_MOST_NOTED = 100
LIMIT_SECONDS = 30 * 60  # the child sets an alarm
_CLOCK_SLACK_SECONDS = 5  # a file server's clock may be a little ahead
_SOON_SECONDS = 2  # what an agent records in one go leaves in one push
_JOIN_AGAIN_SECONDS = 60
WAITING_TO_SEND, SENDING = "waiting-to-send.lock", "sending.lock"


def untold_refusal(corpus: LocalCorpus) -> str:
    """A warning, given once on each node, since nobody reads what a background sync says."""
    try:
        corpus.state.refusal_untold.unlink()
    except OSError:
        return ""
    return (
        "The fleet's remote refuses what this machine sends. Search still works, but what you "
        "record stays on this machine. Put what others must know into your reply or pull request."
    )


def one_of(value: str, choices: Sequence[str], what: str) -> str:
    if value.strip().lower() not in choices:
        raise LessonsError(f"The {what} must be one of {', '.join(choices)}.")
    return value.strip().lower()


def capture(
    corpus: LocalCorpus, agent: str, seen: Sequence[events.Event], *, private: bool = False
) -> list[events.Event] | None:
    """The new events, or None if the journal cannot be written: that holds back no answer."""
    with suppress(LessonsError, OSError):
        return corpus.journal.capture(agent, seen, private=private)
    return None


def masked(corpus: LocalCorpus, text: str) -> str:
    return corpus.gate.redact(shorten(text, _SCANNED))


def excerpt(corpus: LocalCorpus, text: str, size: int = EXCERPT) -> str:
    """The text, masked before it is cut, since half a secret is no longer recognised."""
    return shorten(masked(corpus, text), size)


def record_failure(
    corpus: LocalCorpus, agent: str, event: events.FailureEvent, failure: Failure
) -> events.FailureEvent | None:
    """Complete an event with what was read of its masked output, and store it with its sightings.

    The result is None if it was stored before, or if the journal cannot be written.
    """
    from lessonbook.corpus.elsewhere import leaves_project  # a start and a search need none

    signs = {recurrence_id(event.project, sign.key): sign for sign in failure.signs}
    is_elsewhere = leaves_project(event.command, event.output, corpus.project)
    event.command = excerpt(corpus, event.command, 500)
    event.output = shorten(event.output, EXCERPT)
    event.lines = [one_line(line, 500) for line in failure.lines]
    event.error, event.signature = one_line(failure.line, 500), failure.signature
    event.key, event.slip, event.recurrences = failure.key, failure.is_slip, list(signs)
    told: list[events.Event] = [event]
    for subject, sign in signs.items():
        sighting = events.SightingEvent(subject=subject, conversation=event.subject, at=event.at)
        sighting.once, sighting.project = f"{event.subject} {subject}", event.project
        sighting.secondary = not sign.is_best
        told.append(sighting)
    stored = capture(corpus, agent, told, private=is_elsewhere) or []
    return next((each for each in stored if isinstance(each, events.FailureEvent)), None)


def served(record: Record, occasion: str, via: str) -> events.ServedEvent:
    version = solution_version(record)
    once = f"{occasion} {record.subject} {version}"
    return events.ServedEvent(subject=record.subject, version=version, via=via, once=once)


def only_runs_lessons(command: str) -> bool:
    """Whether the line runs `lessons`, and no other command on it does a job that shows.

    Our own exit 1 is an answer, and what we print is the corpus, so neither is a failure.
    """
    if "lesson" not in command:
        return False
    import shlex  # most hooks never need these

    from lessonbook.shell.parse import SUBSTITUTION, parse_commands
    from lessonbook.shell.triggers import only_reads

    commands, others, feeds_lessons = parse_commands(command), [], False
    for each in reversed(commands):
        if each.program in ("lessons", "lessonbook") or feeds_lessons:
            # The command before it prints into `lessons`, as in `make | lessons search`.
            feeds_lessons = each.piped or any(SUBSTITUTION in arg for arg in each.args)
        else:
            others.append(shlex.join([each.program, *each.args]))
    return len(others) < len(commands) and all(map(only_reads, others))


def record_search(corpus: LocalCorpus, agent: str, text: str, findings: Findings) -> Findings:
    """The findings, with a warning if a source has gone or the search could not be recorded."""
    warnings = [
        f"The source {each.setting.name} was not searched, as {each.root} has gone. Put it "
        f"back, or run `lessons source remove {each.setting.name}`."
        for each in corpus.sources()
        if not each.fetched and not each.root.exists()
    ]
    records = [each.record for each in findings.found[:_MOST_NOTED]]
    query = excerpt(corpus, text)
    search = events.SearchEvent(verdict=findings.verdict, query=query)
    if findings.verdict != "match":
        # The signature may leave the node, so it is never that of a text with a secret.
        failure = findings.query.failure if query == text else read_failure(query)
        search.signature = failure.signature
    search.shown = [record.subject for record in records]
    offered = records[:10] if findings.verdict != "none" else []
    today = events.timestamp()[:10]
    try:
        corpus.journal.capture(agent, [search, *(served(r, today, "search") for r in offered)])
    except (LessonsError, OSError) as error:
        warnings.append(f"This search is not recorded. {error}")
    return findings._replace(warnings=(*findings.warnings, *warnings))


def spawn(corpus: LocalCorpus, *arguments: str) -> None:
    """Start a `lessons` command that outlives its caller, unless one of its kind still runs."""
    lock = corpus.state.background / f"{arguments[0]}.lock"
    _detach(lock, "lessonbook", *arguments, "--repo", str(corpus.root))


def send_soon(corpus: LocalCorpus) -> None:
    for each in filter(None, (corpus, corpus.fleet)):  # feedback goes to the lesson's own corpus
        with suppress(JournalError):
            if each.is_shared and each.share != "off" and each.journal.unsent():
                _start_sender(each, _SOON_SECONDS)


def send_now(corpus: LocalCorpus, seconds: float) -> None:
    """Wait for at most `seconds`. The sender goes on after that, if the machine does."""
    from lessonbook.review.outbox import Outbox

    def has_unsent() -> bool:
        items = Outbox(corpus.state.outbox).items()
        has_events = corpus.share != "off" and corpus.journal.unsent()
        return bool(has_events) or any(item.state == "queued" for item in items)

    deadline = time.monotonic() + seconds
    if not (corpus.is_shared and corpus.has_consent and has_unsent()):
        return
    _start_sender(corpus, 0)
    locks = [corpus.state.background / name for name in (WAITING_TO_SEND, SENDING)]
    while time.monotonic() < deadline and any(map(is_held, locks)) and has_unsent():
        time.sleep(0.05)


def _start_sender(corpus: LocalCorpus, delay: float) -> None:
    lock = corpus.state.background / WAITING_TO_SEND
    if not delay:  # one that already waits goes at once
        with suppress(OSError):
            lock.write_text("now")
    _detach(lock, "lessonbook.hosts.worker", "send", str(corpus.root), str(delay))


def join_in_background(project: Project, url: str, seconds: float) -> Path | None:
    """The project's corpus, if it is joined or can be within `seconds`."""
    if root := joined_root(project, url):
        return root
    choose(project, url)
    lock = join_lock(url)
    age = time.time() - lock.stat().st_mtime if lock.exists() else _JOIN_AGAIN_SECONDS
    if not is_held(lock) and not 0 <= age < _JOIN_AGAIN_SECONDS:
        lock.touch()
        _detach(lock, "lessonbook.hosts.worker", "join", url, str(project.folders[0]))
    return await_join(project, url, seconds)


def _detach(lock: Path, module: str, *arguments: str) -> None:
    import subprocess

    with ExitStack() as held:
        try:
            lock.parent.mkdir(parents=True, exist_ok=True)
            file = held.enter_context(lock.open("a+"))
        except OSError:  # it could store nothing anyway
            return
        if not take_lock(file):
            return
        handed = {"_LESSONS_ALARM": str(LIMIT_SECONDS), "_LESSONS_LOCK": str(file.fileno())}
        subprocess.Popen(
            [sys.executable, "-P", "-m", module, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            pass_fds=[file.fileno()],  # the child holds the lock from here on
            env=os.environ | handed,
        )


def seconds_since_sync(corpus: LocalCorpus) -> int | None:
    """The age of the last sync. None if there was none, or if the clock was set back since."""
    stamp = corpus.state.sync_stamp
    age = time.time() - stamp.stat().st_mtime if stamp.is_file() else None
    return None if age is None or age < -_CLOCK_SLACK_SECONDS else max(0, int(age))
