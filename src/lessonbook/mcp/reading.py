"""The tools that only read."""

from dataclasses import replace
from typing import Annotated

from mcp.server import MCPServer
from pydantic import Field

from lessonbook.actions import claiming, lookup, overview, reading, skills
from lessonbook.actions import preflight as advice
from lessonbook.journal.claims import TOLERANCE, KeyedClaims
from lessonbook.mcp.tooling import Answer, Context, described, tool
from lessonbook.records.text import shorten
from lessonbook.search.results import Hit, Verdict

_MAX_BODY = 40_000
Limit = Annotated[int, Field(ge=1, le=20, description="The most hits to return.")]


class Found(Answer):
    verdict: Verdict
    hits: list[Hit]
    warnings: list[str]


class Read(Answer):
    id: str
    kind: str
    title: str
    path: str | None
    reviewed: bool
    status: str
    evidence_level: str
    author: str
    body: str
    confirmations: int
    flags: dict[str, int]
    warnings: list[str]


class Warned(Answer):
    warnings: list[advice.PreflightWarning]


class Briefed(Answer):
    text: str
    omitted: int


class Compared(Answer):
    agreements: list[KeyedClaims]
    divergences: list[KeyedClaims]
    gaps: list[KeyedClaims]
    warnings: list[str]


def add_tools(server: MCPServer, context: Context) -> None:
    @tool(server, "Search the fleet's lessons", reads=True)
    def search(
        query: Annotated[
            str, described("The failure's output as it was printed, or a description.")
        ],
        limit: Limit = 3,
        kind: Annotated[
            str | None,
            described("Only lesson, skill, mistake, segment, summary, decision or handoff."),
        ] = None,
        domain: Annotated[str | None, described("Only this domain.")] = None,
        pending: Annotated[bool, described("Include open proposals.")] = False,
        include_weak: Annotated[
            bool, described("Return the nearest records even on `none`.")
        ] = False,
    ) -> Found:
        """Call this first when a command fails. Each hit has its problem and solution. Act on the
        first hit if the verdict is `match`; `possible` is worth a look; `none` means solve it
        yourself, then `propose` a lesson."""
        result = lookup.search(
            context.corpus,
            context.agent,
            query,
            limit=limit,
            include_weak=include_weak,
            kinds=[kind] if kind else [],
            domain=domain,
            pending=pending,
        )
        return Found(**context.fields(result))

    @tool(server, "Read a record", reads=True)
    def read(id: Annotated[str, described("An id from a hit, or a unique ending of one.")]) -> Read:
        """Read a whole lesson, skill, decision, mistake or memory, when its hit was cut short."""
        shown = reading.show(context.corpus, context.agent, id)
        return Read(**context.fields(replace(shown, body=shorten(shown.body, _MAX_BODY))))

    @tool(server, "Check a command before running it", reads=True)
    def preflight(command: Annotated[str, described("The shell command line.")]) -> Warned:
        """List what went wrong with this command for other agents. Call it before installs and
        anything hard to undo. No warnings means none is known; it is no promise."""
        warnings = advice.preflight(context.corpus, command)
        return Warned(corpus=str(context.corpus.root), warnings=warnings)

    @tool(server, "Catch up", reads=True)
    def brief(
        budget: Annotated[int, described("The most characters.")] = overview.DEFAULT_BUDGET,
    ) -> Briefed:
        """Get your open handoffs, your recent work, new decisions and open divergences. Call it
        at the start of a task."""
        return Briefed(**context.fields(overview.brief(context.corpus, context.agent, budget)))

    @tool(server, "Compare claims", reads=True)
    def compare(
        other: Annotated[str, described("The other agent's name.")],
        agent: Annotated[str | None, described("The first agent. Default: you.")] = None,
        tolerance: Annotated[float, described("Numbers within this share agree.")] = TOLERANCE,
    ) -> Compared:
        """List where two agents' claims agree, where they diverge, and what only one of them holds.
        To settle a divergence, `propose` a resolution."""
        found = claiming.compare_agents(context.corpus, agent or context.agent, other, tolerance)
        return Compared(**context.fields(found))

    @tool(server, "Find a skill", reads=True)
    def recommend_skills(
        task: Annotated[str, described("What you are about to do.")], limit: Limit = 3
    ) -> Found:
        """Find the fleet's reviewed procedures for a task. `read` gives a skill's whole text."""
        return Found(**context.fields(skills.recommend(context.corpus, task, limit)))
