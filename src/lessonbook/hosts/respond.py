"""What a hook does once it may have something to say or to send."""

import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lessonbook.actions import recording
from lessonbook.advice.adviser import Adviser, Conversation
from lessonbook.advice.answers import SERVED_LANES
from lessonbook.corpus.local import LocalCorpus, watched_files
from lessonbook.corpus.location import naming_file
from lessonbook.errors import LessonsError
from lessonbook.hosts import users_agent
from lessonbook.hosts.fields import without_injected
from lessonbook.hosts.moments import After, Before, Compacted, End, HookOptions, Moment, Start
from lessonbook.hosts.overlap import Overlap
from lessonbook.hosts.trigger_cache import TriggerCache
from lessonbook.project import Project, project_in

_LONGEST_WAIT_SECONDS = 6  # within the hook's own deadline
_SPARE_SECONDS = 0.4  # of the host's limit, for starting and ending
_SHARE_FOR_TOTALS = 0.25  # of that limit; the rest is for sending


class Response(NamedTuple):
    text: str = ""
    stops: bool = False  # the command must not run, and the text says why


def respond(options: HookOptions, sender: str, moment: Moment, triggers: TriggerCache) -> Response:
    began = time.monotonic()
    if options.corpus:
        from lessonbook.forge.tokens import leave_gh_login_alone

        leave_gh_login_alone()
    project = project_in(moment.place.folder)
    root = _checked_in(options.corpus, project, moment) if options.corpus else options.repo
    if options.corpus and not root:
        return Response()
    corpus = LocalCorpus(root, project)
    agent = corpus.agent(options.agent or (None if options.repo else users_agent(options.host)))
    place = moment.place
    conversation = Conversation(place.conversation, place.subagent, sender, place.transcript)
    adviser = Adviser(corpus, agent, conversation)
    if isinstance(moment, End):
        if place.transcript:
            adviser.end(lambda: _totals(conversation, moment.seconds * _SHARE_FOR_TOTALS))
        limit = min(moment.seconds - _SPARE_SECONDS, _LONGEST_WAIT_SECONDS)
        recording.send_now(corpus, limit - (time.monotonic() - began))
        return Response()
    if isinstance(moment, Compacted):
        adviser.forget()
        return Response()
    overlap = Overlap(options, moment)
    if isinstance(moment, Start):
        _keep_up(corpus, agent, options)
        overlap.forget_old()
    said = _advice(adviser, moment) if overlap.is_first(corpus.state.folder, agent) else Response()
    if isinstance(moment, Before) or (
        isinstance(moment, After) and (moment.preflight or not moment.failed)
    ):
        _renew(triggers, corpus)
    return said if said.text and overlap.is_first(said) else Response()


def _checked_in(url: str, project: Project, moment: Moment) -> Path | None:
    """The corpus's folder. None in another project, or while joining takes too long."""
    if not naming_file(project, url):
        return None
    waits = isinstance(moment, Start) or (isinstance(moment, After) and moment.looks_failed())
    return recording.join_in_background(project, url, _LONGEST_WAIT_SECONDS if waits else 0)


def _advice(adviser: Adviser, moment: Start | Before | After) -> Response:
    if isinstance(moment, Start):
        said = [adviser.start(compacted=moment.compacted)]
    elif isinstance(moment, Before):
        reason = adviser.stop(moment.command)
        if reason or not moment.preflight:
            return Response(reason, stops=True)
        said = [adviser.before(moment.command)]
    else:
        # The result goes first: a lesson is shown once, and in full rather than as a warning.
        output = without_injected(moment.outcome.output)
        said = [adviser.after(moment.command, output, moment.failed, is_cut=moment.outcome.is_cut)]
        said += [adviser.before(moment.command)] if moment.preflight else []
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


def _renew(triggers: TriggerCache, corpus: LocalCorpus) -> None:
    from lessonbook.actions.preflight import triggers_by_program

    if corpus.has_consent:
        with suppress(LessonsError):  # what was found is still said
            triggers.renew(
                lambda: watched_files(corpus),
                lambda: triggers_by_program(corpus, SERVED_LANES),
                lambda: corpus.searcher.error_anchors(SERVED_LANES),
            )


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
