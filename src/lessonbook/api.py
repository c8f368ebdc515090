"""The Python API. The command line and the MCP server call it too."""

from __future__ import annotations

import os
from collections.abc import Sequence
from datetime import date
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, overload

from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError
from lessonbook.journal import events
from lessonbook.journal.events import CONFIRMED, FLAG_REASONS, UNRELATED
from lessonbook.project import project_given
from lessonbook.records.layout import random_id
from lessonbook.records.model import KINDS
from lessonbook.search.index.reader import LANES
from lessonbook.search.ranking import Findings
from lessonbook.search.results import SOURCE_LANES, WITH_SOURCES, Engine, Filters
from lessonbook.sources import SourceSetting

if TYPE_CHECKING:
    import lessonbook
    from lessonbook import actions as actions
    from lessonbook.advice.adviser import Adviser
else:

    class _Actions:
        """Loads each module of `actions` on first use, so a search loads neither git nor YAML."""

        def __getattr__(self, name: str) -> object:
            return import_module(f"lessonbook.actions.{name}")

    actions = _Actions()

StrPath = str | os.PathLike[str]


def _several(texts: Sequence[str]) -> tuple[str, ...]:
    """A lone string is one item, not a sequence of letters."""
    return tuple(filter(None, [texts])) if isinstance(texts, str) else tuple(texts)


class Corpus:
    """A corpus of lessons, as one agent uses it. The methods are named like the commands.

    Without `path`, it is the first of: LESSONS_REPO, the enclosing folder that has lessons.toml
    (unless it was merely cloned and a fleet is joined), the clone last joined, the starter lessons.
    Without `agent`, that is LESSONS_AGENT or else git's user name. `project` is the folder that the
    agent works in, or a project's name; without it, that is the current folder.
    """

    def __init__(
        self,
        path: StrPath | None = None,
        *,
        agent: str | None = None,
        project: StrPath | None = None,
    ) -> None:
        self._named_agent, self._named_project = agent, project_given(project) if project else None
        self._local = LocalCorpus(path, self._named_project)
        self._conversation = random_id()
        self.root = self._local.root

    @cached_property
    def agent(self) -> str:
        """The name under which this object records and proposes."""
        return self._local.agent(self._named_agent)

    @property
    def project(self) -> str:
        """The name of the project that the agent works in, such as acme/shop; "" for none."""
        return self._local.project.name

    def search(
        self,
        text: str,
        limit: int = 5,
        include_weak: bool = False,
        *,
        domain: str | None = None,
        tags: Sequence[str] = (),
        kinds: Sequence[str] = (),
        pending: bool = False,
        engine: Engine = "tantivy",
        explain: bool = False,
        record: bool = False,
    ) -> lessonbook.SearchResult:
        """Find the records for a pasted failure or a description. The text is never syntax.

        With `record`, the search and its hits are noted in the journal, as the command does.
        """
        for kind in _several(kinds):
            if kind.lower() not in KINDS:
                raise LessonsError(f"There is no kind {kind!r}. Use one of {', '.join(KINDS)}.")
        lanes = LANES if pending else WITH_SOURCES.lanes
        filters = Filters(domain, _several(tags), _several(kinds), lanes)
        how = {"limit": limit, "include_weak": include_weak, "engine": engine, "explain": explain}
        return self._find(text, filters, record, **how).result

    def _find(self, text: str, filters: Filters, record: bool, **how: Any) -> Findings:
        local = self._local
        filters = filters._replace(fleet_wordings=local.settings.trust)
        found = local.search(text, filters, project=local.project, **how)
        return actions.recording.record_search(local, self.agent, text, found) if record else found

    @overload
    def show(self, id: str, *, history: Literal[True]) -> lessonbook.History: ...

    @overload
    def show(self, id: str, *, history: bool = False) -> lessonbook.Shown: ...

    def show(self, id: str, *, history: bool = False) -> lessonbook.Shown:
        """One record whole, by its id or any unique ending of that. `ID#anchor` gives a topic.

        With `history`, it comes with its versions, who was served it, and their feedback.
        """
        if history:
            return actions.history.history_of(self._local, id)
        return actions.show.show_record(self._local, self.agent, id)

    def list(
        self,
        *,
        domain: str | None = None,
        tags: Sequence[str] = (),
        include_hidden: bool = False,
        hard_to_find: bool = False,
    ) -> tuple[lessonbook.Listed, ...]:
        """The lessons, and this node's drafts. With `hard_to_find`, each is a `HardToFind`."""
        filters = Filters(domain, _several(tags))
        if hard_to_find:
            return tuple(actions.show.list_hard_to_find(self._local, filters))
        return tuple(actions.show.list_records(self._local, filters, include_hidden))

    def new(
        self,
        title: str = "",
        *,
        domain: str = "",
        tags: Sequence[str] = (),
        problem: str = "",
        cause: str = "",
        solution: str = "",
        verification: str = "",
        errors: Sequence[str] = (),
        triggers: Sequence[str] = (),
        check: str = "",
        symptoms: Sequence[str] = (),
        projects: Sequence[str] | None = None,
        from_failure: str = "",
        replaces: str = "",
        rewrite: bool = False,
        propose: bool = False,
        why: str = "",
        allow_duplicate: bool = False,
        redact: bool = False,
    ) -> lessonbook.Written:
        """Write a lesson as a draft, and with `propose` send it for review.

        With `rewrite`, it takes the place of this agent's draft of the same title.
        `from_failure` is the id of a recorded failure, or `last`: it fills in the title, domain,
        tags, problem, errors and project where they are not given. An empty `projects` means all.
        With the id of a hit from a source, all the parts come from that page, which is credited.
        `replaces` names the lesson that it corrects, which fills in the same as a failure.
        """
        from lessonbook.records.writer import NewLesson

        lesson = NewLesson(
            title=title,
            domain=domain,
            tags=_several(tags),
            problem=problem,
            cause=cause,
            solution=solution,
            verification=verification,
            errors=_several(errors),
            triggers=_several(triggers),
            check=check,
            symptoms=_several(symptoms),
            author=self.agent,
        )
        return actions.new.write_lesson(
            self._local,
            lesson,
            projects=None if projects is None else _several(projects),
            is_project_named=bool(self._named_project),
            from_failure=from_failure,
            replaces=replaces,
            propose=propose,
            redact=redact,
            rewrite=rewrite,
            why=why,
            allow_duplicate=allow_duplicate,
        )

    def edit(
        self,
        id: str,
        *,
        errors: Sequence[str] = (),
        symptoms: Sequence[str] = (),
        tags: Sequence[str] = (),
        redact: bool = False,
    ) -> lessonbook.Drafted:
        """Make a draft of a published record, and add these to a lesson's fields.

        For any other change, edit the file at its `path`. Then propose it.
        """
        actions.propose.take_up_returned(self._local, self.agent, id)
        draft = actions.drafts.draft_edit(self._local, id)
        more = {"errors": _several(errors), "symptoms": _several(symptoms), "tags": _several(tags)}
        if not any(more.values()):
            return draft
        return actions.drafts.add_wordings(self._local, draft, more, redact)

    def discard(self, id: str) -> lessonbook.Discarded:
        """Delete a draft with its queued proposal, or withdraw a proposal or a mistake."""
        return actions.withdraw.discard(self._local, id, self.agent)

    def propose(
        self,
        *drafts: StrPath,
        why: str = "",
        direct: bool = False,
        allow_duplicate: bool = False,
        redact: bool = False,
        replaces: str = "",
    ) -> lessonbook.Proposed:
        """Send ids of drafts, files or skill folders as one proposal. Offline, it is queued."""
        names = [os.fspath(draft) for draft in drafts]
        options = {"direct": direct, "redact": redact, "allow_duplicate": allow_duplicate}
        return actions.propose.propose(
            self._local, names, self.agent, why=why, replaces=replaces, **options
        )

    def retract(
        self,
        id: str,
        why: str = "",
        *,
        direct: bool = False,
        redact: bool = False,
        fixed_in: str = "",
    ) -> lessonbook.Retraction:
        """Propose that a lesson be withdrawn, and learn who was served it."""
        return actions.withdraw.retract(
            self._local, id, why, self.agent, direct=direct, redact=redact, fixed_in=fixed_in
        )

    def intake(
        self,
        problem: str,
        *,
        error: str = "",
        what_tried: str = "",
        solution: str = "",
        verification: str = "",
        kind: str = "",
        lesson: str = "",
        source: str = "",
        redact: bool = False,
    ) -> lessonbook.Filed:
        """File a short failure note, for a maintainer to make a lesson of."""
        from lessonbook.review.forms import Note

        note = Note(problem, kind, error, what_tried, solution, verification, lesson, source)
        return actions.intake.file_note(self._local, self.agent, note, redact=redact)

    def confirm(self, id: str, *, note: str = "", redact: bool = False) -> lessonbook.Recorded:
        """Say that a record worked. Search learns from the search or failure that showed it."""
        return actions.feedback.give_feedback(self._local, self.agent, id, CONFIRMED, note, redact)

    def flag(
        self, id: str, reason: str, *, note: str = "", redact: bool = False
    ) -> lessonbook.Recorded:
        """Say that a record is `wrong`, `stale`, a `duplicate`, or `unrelated` to the failure."""
        reason = actions.recording.one_of(reason, (*FLAG_REASONS, UNRELATED), "reason")
        if reason == UNRELATED:
            return actions.feedback.call_unrelated(self._local, self.agent, id, note, redact)
        return actions.feedback.give_feedback(self._local, self.agent, id, reason, note, redact)

    def mistake(
        self,
        *,
        command: str = "",
        error: str = "",
        lesson: str = "",
        solution: str = "",
        type: str = "",
        severity: str = "",
        tags: Sequence[str] = (),
        redact: bool = False,
    ) -> lessonbook.Recorded:
        """Record a mistake, so that others in this project can be warned before the command."""
        told = events.MistakeEvent(command=command, error=error, lesson=lesson, solution=solution)
        told.type, told.severity, told.tags = type, severity, _several(tags)
        return actions.memory.record_mistake(self._local, self.agent, told, redact)

    def preflight(self, command: str) -> tuple[lessonbook.PreflightWarning, ...]:
        """What went wrong with this command line before."""
        return tuple(actions.preflight.preflight(self._local, command))

    def memory_add(
        self,
        kind: str,
        text: str,
        *,
        tags: Sequence[str] = (),
        to: str = "",
        task: str = "",
        findings: str = "",
        next_step: str = "",
        redact: bool = False,
    ) -> lessonbook.Recorded:
        """Record a `segment`, a `summary`, a `decision` or a `handoff`."""
        told = events.MemoryEvent(subject=kind, text=text, tags=_several(tags))
        told.to, told.task, told.findings, told.next = to, task, findings, next_step
        return actions.memory.add_memory(self._local, self.agent, told, redact)

    def memory_list(
        self,
        *,
        agent: str | None = None,
        kind: str | None = None,
        tag: str | None = None,
        since: date | None = None,
        only_open: bool = False,
    ) -> tuple[lessonbook.Memory, ...]:
        """Oldest first. With `agent`: what it wrote, and what was handed to it."""
        day = since.isoformat()[:10] if since else None
        found = actions.memory.memories(self._local, agent=agent, kind=kind, tag=tag, since=day)
        return tuple(memory for memory in found if memory.open or not only_open)

    def memory_done(self, id: str) -> lessonbook.Recorded:
        """Close a handoff."""
        return actions.memory.finish_handoff(self._local, self.agent, id)

    @overload
    def gaps(self) -> lessonbook.Gaps: ...
    @overload
    def gaps(self, id: str) -> lessonbook.Gap: ...
    @overload
    def gaps(self, id: str, *, ignore: str, redact: bool = False) -> lessonbook.Recorded: ...
    def gaps(
        self, id: str = "", *, ignore: str | None = None, redact: bool = False
    ) -> lessonbook.Gaps | lessonbook.Gap | lessonbook.Recorded:
        """Each project's recurring failures, the costliest first, or the evidence for one.

        `ignore` says why that one is not worth a lesson, so that nobody is asked about it again.
        """
        local = actions.gaps.corpus_that_asked(self._local, id)
        if ignore is not None:
            return actions.gaps.ignore(local, self.agent, id, ignore, redact=redact)
        from lessonbook.hub import evidence

        return evidence.gap(local, id) if id else evidence.gaps(local)

    def claim_set(
        self, key: str, value: str, *, certainty: float = 0.8, gloss: str = "", redact: bool = False
    ) -> lessonbook.Recorded:
        """Record what this agent holds to be true. It overwrites no other agent's claim."""
        told = events.ClaimEvent(subject=key, value=value, certainty=certainty, gloss=gloss)
        return actions.memory.set_claim(self._local, self.agent, told, redact)

    def claim_compare(
        self, first: str, second: str, *, tolerance: float = 0.1
    ) -> lessonbook.Comparison:
        """Two agents' agreements, divergences and gaps."""
        return actions.memory.fleet_claims(self._local).compare(first, second, tolerance)

    def claim_resolve(
        self, key: str, value: str, why: str, *, direct: bool = False, redact: bool = False
    ) -> lessonbook.Proposed:
        """Propose a decision. Once it is published, every agent holds this value."""
        return actions.memory.resolve_claim(
            self._local, self.agent, key, value, why, direct, redact
        )

    def skills_recommend(self, task: str, limit: int = 3) -> lessonbook.SearchResult:
        """Find skills for a task: the reviewed ones, and those of the sources."""
        filters = Filters(kinds=("skill",), lanes=("reviewed", *SOURCE_LANES))
        filters = filters._replace(fleet_wordings=self._local.settings.trust)
        return self._local.search(task, filters, limit=limit).result

    def source_add(
        self, name: str, location: StrPath, *, path: str = "", ref: str = "", trust: bool = False
    ) -> lessonbook.Sources:
        """Search a Git URL, a folder or `starter` too. With `trust`, hooks may show its pages."""
        setting = SourceSetting(name, os.fspath(location), path, ref, trust)
        return actions.sources.add_source(self._local, setting)

    def source_list(self) -> lessonbook.Sources:
        """This node's sources, the fleet's, and the project's own lessons."""
        return actions.sources.list_sources(self._local)

    def source_update(self, *names: str) -> lessonbook.Sources:
        """Fetch these sources, or all. One that cannot be reached is a warning."""
        return actions.sources.update_sources(self._local, names)

    def source_remove(self, name: str) -> lessonbook.Sources:
        """Remove a source from this node, and return those that remain."""
        return actions.sources.remove_source(self._local, name)

    def brief(self, budget: int = 2000) -> lessonbook.Brief:
        """The start lessons, news of reviews, handoffs, decisions and so on, within `budget`."""
        from lessonbook.advice.start import whole_brief

        return whole_brief(self._local, self.agent, budget)

    def sync(self) -> lessonbook.SyncReport:
        """Fetch what is new, and send what is queued. Being offline is no error."""
        from lessonbook.hosts.sync import sync_and_link

        return sync_and_link(self._local)

    def status(self, *, offline: bool = False) -> lessonbook.Status:
        """What is queued, what became of this node's proposals, and what is set up wrongly."""
        return actions.status.status(self._local, self.agent, offline=offline)

    def start(self, *, conversation: str | None = None) -> str:
        """What a hook would tell the model at the start of a conversation, or ""."""
        return self._adviser(conversation).start()

    def stop_reason(self, command: str, *, conversation: str | None = None) -> str:
        """Why this command must not run yet, or "". Give the model that in place of a result."""
        return self._adviser(conversation).stop(command)

    def before_command(self, command: str, *, conversation: str | None = None) -> str:
        """What a hook would tell the model before this command, or "".

        Each thing is said once in a conversation. Without a name, this object is one.
        """
        return self._adviser(conversation).before(command)

    def after_command(
        self, command: str, output: str, exit_code: int | None, *, conversation: str | None = None
    ) -> str:
        """What a hook would tell the model after this command, or "". A failure is recorded."""
        failed = None if exit_code is None else exit_code != 0
        return self._adviser(conversation).after(command, output, failed)

    def _adviser(self, conversation: str | None) -> Adviser:
        from lessonbook.advice.adviser import Adviser, Conversation

        named = Conversation(conversation or self._conversation)
        return Adviser(self._local, self.agent, named, via="api")
