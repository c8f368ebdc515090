"""What a hook does once it may have something to say or to send."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lessonbook.actions import recording
from lessonbook.advice.adviser import Adviser, Conversation
from lessonbook.corpus.local import LocalCorpus
from lessonbook.corpus.location import naming_file
from lessonbook.errors import LessonsError
from lessonbook.files import delete_older
from lessonbook.hosts import users_agent
from lessonbook.hosts.fields import without_injected
from lessonbook.hosts.moments import HookOptions, Moment
from lessonbook.hosts.trigger_cache import TriggerCache
from lessonbook.project import project_in
from lessonbook.state import Home, short_hash

_LONGEST_WAIT_SECONDS = 6  # within the hook's own deadline
_SPARE_SECONDS = 0.4  # of the host's limit, for starting and ending
_SHARE_FOR_TOTALS = 0.25  # of that limit; the rest is for sending
_OVERLAP_KEPT_SECONDS = 24 * 3600


class Response(NamedTuple):
    text: str = ""
    stops: bool = False  # the command must not run, and the text says why


def respond(options: HookOptions, sender: str, moment: Moment, triggers: TriggerCache) -> Response:
    began, place = time.monotonic(), moment.place
    project, root = project_in(place.folder), None
    if url := options.corpus:
        from lessonbook.forge.tokens import leave_gh_login_alone

        leave_gh_login_alone()
        if not naming_file(project, url):  # it was checked in for another project
            return Response()
        wait = _LONGEST_WAIT_SECONDS if moment.kind == "start" or moment.looks_failed() else 0
        if not (root := recording.join_in_background(project, url, wait)):
            return Response()
    corpus = LocalCorpus(root or options.repo, project)
    agent = corpus.agent(options.agent or (None if options.repo else users_agent(options.host)))
    conversation = Conversation(place.conversation, place.subagent, sender, place.transcript)
    adviser = Adviser(corpus, agent, conversation)
    if moment.kind == "end":
        if place.transcript:
            adviser.end(lambda: _totals(conversation, moment.seconds * _SHARE_FOR_TOTALS))
        limit = min(moment.seconds - _SPARE_SECONDS, _LONGEST_WAIT_SECONDS)
        recording.send_now(corpus, limit - (time.monotonic() - began))
        return Response()
    if moment.kind == "compact":
        adviser.forget()
        return Response()
    if moment.kind == "start":
        _keep_up(corpus, agent, options)
        delete_older(Home().cache / "overlap", _OVERLAP_KEPT_SECONDS)
    is_first = _is_first(options, moment, corpus.state.folder, agent)
    said = _advice(adviser, moment) if is_first else Response()
    if moment.kind != "start" and (moment.warns_late or not moment.failed):
        triggers.renew(corpus)
    return said if said.text and _is_first(options, moment, said) else Response()


def _is_first(options: HookOptions, *what: object) -> bool:
    """Whether no other hook has done this. One hook may repeat itself.

    A host may run several of ours for one moment: the user's, the project's and a plugin's.
    """
    hook = short_hash(ascii((options, os.environ.get("CLAUDE_PLUGIN_ROOT"))))
    link = Home().cache / "overlap" / short_hash(ascii(what))
    with suppress(OSError):  # saying it twice is better than not at all
        link.parent.mkdir(exist_ok=True)
        with suppress(FileExistsError):
            link.symlink_to(hook)  # made together with its content, or not at all
        return str(link.readlink()) == hook
    return True


def _advice(adviser: Adviser, moment: Moment) -> Response:
    if moment.kind == "start":
        said = [adviser.start(compacted=moment.compacted)]
    elif moment.kind == "before":
        reason = adviser.stop(moment.command)
        if reason or moment.warns_late:
            return Response(reason, stops=True)
        said = [adviser.before(moment.command)]
    else:
        # The result goes first: a lesson is shown once, and in full rather than as a warning.
        output = without_injected(moment.outcome.output)
        said = [adviser.after(moment.command, output, moment.failed, is_cut=moment.outcome.is_cut)]
        said += [adviser.before(moment.command)] if moment.warns_late else []
    return Response("\n".join(filter(None, [*said, adviser.refusal()])))


def _totals(conversation: Conversation, seconds: float) -> tuple[int, int]:
    """The commands and tokens in the whole transcript, or none if it cannot be read in time."""
    from lessonbook.hosts.transcripts import Step, Usage, read_transcript

    deadline, commands, tokens = time.monotonic() + seconds, set(), {}
    with suppress(LessonsError):
        for item in read_transcript(conversation.host, Path(conversation.transcript)):
            if time.monotonic() > deadline:
                break
            if isinstance(item, Step) and item.command:
                commands.add(item.key)
            elif isinstance(item, Usage):
                tokens[item.key] = item.input + item.cache_read + item.cache_write + item.output
        else:
            return len(commands), sum(tokens.values())
    return 0, 0


def _keep_up(corpus: LocalCorpus, agent: str, options: HookOptions) -> None:
    """Start a harvest and refresh the skill links. A failure here must not cost the brief."""
    try:
        if options.harvest:
            projects = (word for folder in options.harvest for word in ("--project", folder))
            recording.spawn(corpus, "harvest", "--host", options.host, "--agent", agent, *projects)
        if any(corpus.state.skill_links.glob("*")):
            from lessonbook.hosts.sync import refresh_links  # it loads all that a sync needs

            refresh_links(corpus)
    except (LessonsError, OSError) as error:
        from lessonbook.hosts.hook_log import log_error

        log_error(f"hook {options.host}", error)
