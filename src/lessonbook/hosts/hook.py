"""`lessons hook HOST`: adds text to a conversation, or stops a command. A fault does neither.

This runs around every shell command, so it decides whether there is anything to do before it
loads the library. `respond.py` does the rest.
"""

import json
import os
from _thread import allocate_lock, start_new_thread
from collections.abc import Callable
from contextlib import suppress

from lessonbook.errors import LessonsError
from lessonbook.hosts import IN_TRIAL, host_module, host_named, sender_of
from lessonbook.hosts.moments import hook_options
from lessonbook.hosts.trigger_cache import TriggerCache

_SMALL_BYTES = 1 << 18
_PAUSE_SECONDS = 0.2
DEADLINE_SECONDS = 8  # well within the time-out that hosts are given


def read_payload() -> bytes:
    """Standard input up to the end of its JSON, since a host may leave it open."""
    payload = bytearray()
    while chunk := os.read(0, 1 << 20):
        payload += chunk
        if chunk.rstrip().endswith(b"}") and (len(payload) < _SMALL_BYTES or _has_paused()):
            with suppress(ValueError):
                json.loads(_text(payload))
                break
    return bytes(payload)


def _has_paused() -> bool:
    """A large payload is not parsed again at every brace, but only when no more is coming."""
    from select import select

    return not select([0], [], [], _PAUSE_SECONDS)[0]


def _text(payload: bytes | bytearray) -> str:
    return payload.decode(errors="replace").removeprefix("\ufeff")


def run_hook(argv: list[str], stdin: bytes | Callable[[], bytes]) -> str:
    """What to print for the payload `stdin`; `argv` is what follows `lessons hook`."""
    replies: list[str] = []

    def work() -> None:
        try:
            replies.append(_reply(argv, stdin() if callable(stdin) else stdin))
        except BaseException as error:  # a panic in the index is no Exception
            _log(argv, error)

    if not _finishes(work, DEADLINE_SECONDS):
        _log(argv, LessonsError(f"There was no answer within {DEADLINE_SECONDS} seconds."))
        _finishes(lambda: _build_index_in_background(argv), 1)
    return "".join(replies)


def _finishes(work: Callable[[], None], seconds: float) -> bool:
    """Whether the work ends in time. `threading` is too slow to load."""
    running = allocate_lock()
    running.acquire()

    def run() -> None:
        with suppress(Exception):
            work()
        running.release()

    start_new_thread(run, ())
    return running.acquire(timeout=seconds)


def _reply(argv: list[str], stdin: bytes) -> str:
    options = hook_options(argv)
    options = options._replace(host=host_named(options.host))
    if os.environ.get(IN_TRIAL):
        from lessonbook.hosts.trial import hook_answer

        return hook_answer(options.repo, options.corpus)
    payload = json.loads(_text(stdin))
    sender = sender_of(payload, options.host)
    host = host_module(sender)
    if not (moment := host.moment(payload)):
        return ""
    triggers = TriggerCache(argv, moment.place.folder)
    if moment.kind == "before" and triggers.rule_out(moment.command):
        return ""
    has_succeeded = moment.kind == "after" and not moment.looks_failed(triggers.may_quote)
    if has_succeeded and (not moment.warns_late or triggers.rule_out(moment.command)):
        return ""
    from lessonbook.hosts.respond import respond

    said, stops = respond(options, sender, moment, triggers)
    return str(host.deny(said) if stops else host.reply(payload, said)) if said else ""


def _build_index_in_background(argv: list[str]) -> None:
    """The usual reason to be late is a first build, which no hook lives long enough to finish."""
    from lessonbook.actions.recording import spawn
    from lessonbook.corpus.local import LocalCorpus

    spawn(LocalCorpus(hook_options(argv).repo), "list")


def _log(argv: list[str], error: BaseException) -> None:
    from lessonbook.hosts.hook_log import log_error

    log_error(" ".join(["hook", *argv]), error)
