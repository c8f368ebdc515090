"""`lessons hook HOST`: adds text to a conversation, and never gets in a command's way.

This runs around every shell command, so it imports as little as it can, as late as it can.
"""

import json
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from lessonbook.advice.success import may_have_failed
from lessonbook.errors import LessonsError
from lessonbook.hosts import host_module, host_named
from lessonbook.hosts.fields import without_injected
from lessonbook.hosts.moments import After, Before, End, Moment, Start

if TYPE_CHECKING:
    from lessonbook.corpus.local import LocalCorpus

DEADLINE_SECONDS = 8
HOST_TIMEOUT_SECONDS = DEADLINE_SECONDS + 7  # what hosts are told, so that ours comes first
_USAGE = "Use: lessons hook HOST [--repo CORPUS] [--agent NAME] [--harvest DIR]..."


class _Options(NamedTuple):
    host: str
    repo: str | None
    agent: str | None
    harvest: list[str]


def read_payload() -> bytes:
    """Up to the end of its JSON, since a host may leave stdin open."""
    payload = bytearray()
    while chunk := os.read(0, 1 << 20):
        payload += chunk
        if chunk.rstrip().endswith(b"}"):
            with suppress(ValueError):
                json.loads(payload.decode("utf-8-sig", "replace"))
                break
    return bytes(payload)


def run_hook(argv: list[str], stdin: bytes | Callable[[], bytes]) -> str:
    """What to print for the payload `stdin`; `argv` is what follows `lessons hook`."""
    replies: list[str] = []

    def work() -> None:
        try:
            payload = stdin() if callable(stdin) else stdin
            replies.append(_reply(_options(argv), payload))
        except BaseException as error:  # a panic in the index is no Exception
            _log(argv, error)

    worker = threading.Thread(target=work, daemon=True)
    worker.start()
    worker.join(DEADLINE_SECONDS)
    if worker.is_alive():
        _log(argv, LessonsError(f"There was no answer within {DEADLINE_SECONDS} seconds."))
        _build_index_in_background(argv)
    return "".join(replies)


def _options(argv: list[str]) -> _Options:
    hosts: list[str] = []
    values: dict[str, list[str]] = {"--repo": [], "--agent": [], "--harvest": []}
    words = iter(argv)
    for word in words:
        name, equals, value = word.partition("=")
        if name in values:
            values[name].append(value if equals else next(words, ""))
        elif word != "--json":
            hosts.append(word)
    if len(hosts) != 1 or not all(all(given) for given in values.values()):
        raise LessonsError(f"The arguments are not understood. {_USAGE}")
    repo, agent = (values[name][-1] if values[name] else None for name in ("--repo", "--agent"))
    return _Options(host_named(hosts[0]), repo, agent, values["--harvest"])


def _reply(options: _Options, stdin: bytes) -> str:
    payload = json.loads(stdin.decode("utf-8-sig", "replace"))
    host = host_module(options.host, "hook")
    moment = host.moment(payload)
    context = _context(options, moment) if moment and not _is_plain_success(moment) else ""
    return str(host.reply(payload, context)) if context else ""


def _is_plain_success(moment: Moment) -> bool:
    if not isinstance(moment, After) or moment.preflight:
        return False
    return not may_have_failed(moment.command, moment.outcome[0], _has_failed(moment))


def _has_failed(moment: After) -> bool | None:
    """None where the host does not say."""
    _, exit_code, failed = moment.outcome
    return failed if failed or exit_code is not None else None


def _context(options: _Options, moment: Moment) -> str:
    from lessonbook.advice.adviser import Adviser, Conversation
    from lessonbook.corpus.local import LocalCorpus
    from lessonbook.project import project_in

    conversation, folder, subagent = moment.place
    corpus = LocalCorpus(options.repo, project_in(folder))
    agent = corpus.agent(options.agent)
    adviser = Adviser(corpus, agent, Conversation(conversation, subagent))
    if isinstance(moment, Start):
        _keep_up(corpus, agent, options)
        return adviser.start(compacted=moment.compacted)
    if isinstance(moment, End):
        from lessonbook.actions.background import spawn

        spawn(corpus, "sync")
        return ""
    if isinstance(moment, Before):
        return adviser.before(moment.command)
    # The result goes first: a lesson is shown once, and in full rather than as a warning.
    output = without_injected(moment.outcome[0])
    lesson = adviser.after(moment.command, output, _has_failed(moment))
    warning = adviser.before(moment.command) if moment.preflight else ""
    return "\n".join(filter(None, (lesson, warning)))


def _keep_up(corpus: "LocalCorpus", agent: str, options: _Options) -> None:
    """Housekeeping at the start of a conversation, which must not cost it its brief."""
    from lessonbook.actions.background import spawn
    from lessonbook.hosts.links import refresh_links

    try:
        if options.harvest:
            projects = (word for folder in options.harvest for word in ("--project", folder))
            spawn(corpus, "harvest", "--host", options.host, "--agent", agent, *projects)
        refresh_links(corpus)
    except (LessonsError, OSError) as error:
        _log([options.host], error)


def _build_index_in_background(argv: list[str]) -> None:
    """The usual reason to be late is a first build, which no hook lives long enough to finish."""

    def start() -> None:
        with suppress(Exception):
            from lessonbook.actions.background import spawn
            from lessonbook.corpus.local import LocalCorpus

            spawn(LocalCorpus(_options(argv).repo), "list")

    starter = threading.Thread(target=start, daemon=True)
    starter.start()
    starter.join(1)


def _log(argv: list[str], error: BaseException) -> None:
    with suppress(Exception):
        import traceback

        from lessonbook.files import write_atomically
        from lessonbook.journal.stored import timestamp
        from lessonbook.records.secrets import Gate
        from lessonbook.state import hook_error_log

        expected = isinstance(error, LessonsError)
        cause = f"{error}\n" if expected else "".join(traceback.format_exception(error))
        entry = Gate().redact(f"{timestamp()} lessons hook {' '.join(argv)}\n{cause}")
        write_atomically(hook_error_log(), entry[-8000:].encode(errors="replace"), 0o600)
