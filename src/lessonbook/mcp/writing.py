"""The tools that record or propose. None approves, merges, publishes or runs anything."""

from typing import Annotated, Literal

from mcp.server import MCPServer

from lessonbook.actions import claiming, deciding, intake, offering, remembering
from lessonbook.mcp.tooling import Answer, Context, Redact, described, tool
from lessonbook.records.compose import NewLesson
from lessonbook.review.forms import Note
from lessonbook.review.inspection import Duplicate

Words = list[str] | None


class Proposed(Answer):
    proposal: str
    state: str
    url: str | None
    records: list[str]
    duplicates: list[Duplicate]
    warnings: list[str]


class Filed(Answer):
    note: str
    state: str
    url: str | None
    warnings: list[str]


class Recorded(Answer):
    id: str
    event: str
    shared: bool
    warnings: list[str]


def add_tools(server: MCPServer, context: Context) -> None:
    _add_sending_tools(server, context)
    _add_recording_tools(server, context)


def _add_sending_tools(server: MCPServer, context: Context) -> None:
    @tool(server, "Propose for review", sends=True)
    def propose(
        kind: Literal["lesson", "skill", "resolution"] = "lesson",
        title: Annotated[str, described("Lesson: the failure in one line.")] = "",
        domain: Annotated[str, described("Lesson or skill: one word for the field.")] = "",
        tags: Annotated[Words, described("Lesson: a few words to find it by.")] = None,
        problem: Annotated[str, described("Lesson: what happened, with the exact error.")] = "",
        cause: Annotated[str, described("Lesson: why it happened.")] = "",
        solution: Annotated[str, described("Lesson: what fixed it.")] = "",
        verification: Annotated[str, described("Lesson: how to see that it worked.")] = "",
        errors: Annotated[Words, described("Lesson: error text, letter for letter.")] = None,
        name: Annotated[str, described("Skill: lower-case words with hyphens.")] = "",
        description: Annotated[str, described("Skill: what it does, and when to use it.")] = "",
        steps: Annotated[str, described("Skill: its instructions, in Markdown.")] = "",
        key: Annotated[str, described("Resolution: the disputed claim's key.")] = "",
        value: Annotated[str, described("Resolution: the right value.")] = "",
        why: Annotated[str, described("For the reviewer. A resolution needs it.")] = "",
        allow_duplicate: Annotated[
            bool, described("Send it although it resembles another.")
        ] = False,
        redact: Redact = False,
    ) -> Proposed:
        """Send a lesson, a skill or the resolution of a divergence to a maintainer. Nothing is
        published until a person approves. A lesson needs title, problem, cause, solution and
        verification. The same title again updates your open proposal; offline, it is queued."""
        corpus, agent = context.corpus, context.agent
        if kind == "resolution":
            sent = deciding.resolve(corpus, agent, key, value, why, redact=redact)
        elif kind == "skill":
            sent = offering.offer_skill(
                corpus, agent, name, description, steps, domain, why=why, redact=redact
            )
        else:
            sections = (problem, cause, solution, verification)
            lesson = NewLesson(title, domain, tags or (), *sections, errors or (), author=agent)
            sent = offering.offer_lesson(
                corpus, lesson, why=why, redact=redact, allow_duplicate=allow_duplicate
            )
        return Proposed(**context.fields(sent))

    @tool(server, "File a failure note", sends=True)
    def submit_intake(
        problem: Annotated[str, described("What failed, in a sentence or two.")],
        kind: Annotated[str, described("Such as missing_lesson or stale_lesson.")] = "",
        error: Annotated[str, described("The message, letter for letter.")] = "",
        what_tried: Annotated[str, described("What did not help.")] = "",
        fix: Annotated[str, described("What helped, if anything.")] = "",
        verification: Annotated[str, described("How you saw that it worked.")] = "",
        matched_lesson_id: Annotated[str, described("The lesson that it concerns.")] = "",
        source: Annotated[str, described("Whom to credit. Default: you.")] = "",
        redact: Redact = False,
    ) -> Filed:
        """File a short note when you cannot write a whole lesson, for a maintainer to finish."""
        note = Note(problem, kind, error, what_tried, fix, verification, matched_lesson_id, source)
        filed = intake.file_note(context.corpus, context.agent, note, redact=redact)
        return Filed(**context.fields(filed))


def _add_recording_tools(server: MCPServer, context: Context) -> None:
    def answer(recorded: remembering.Recorded) -> Recorded:
        context.recorded.set()
        return Recorded(**context.fields(recorded))

    @tool(server, "Give feedback")
    def feedback(
        id: Annotated[str, described("The id of the lesson, mistake or memory.")],
        outcome: Literal["confirmed", "wrong", "stale", "duplicate", "done"],
        note: Annotated[str, described("What happened.")] = "",
        redact: Redact = False,
    ) -> Recorded:
        """Say whether a record helped, once you have tried it. `done` closes a handoff."""
        corpus, agent = context.corpus, context.agent
        if outcome == "done":
            return answer(remembering.finish_handoff(corpus, agent, id))
        return answer(remembering.give_feedback(corpus, agent, id, outcome, note, redact=redact))

    @tool(server, "Remember")
    def remember(
        kind: Literal["segment", "summary", "decision", "handoff", "mistake", "claim"],
        text: Annotated[str, described("The memory; a mistake's lesson; a claim's gloss.")] = "",
        tags: Annotated[Words, described("Topics.")] = None,
        to: Annotated[str, described("Handoff: the agent it is for. Default: anyone.")] = "",
        task: Annotated[str, described("Handoff: the task.")] = "",
        findings: Annotated[str, described("Handoff: what you found.")] = "",
        next_step: Annotated[str, described("Handoff: what to do next.")] = "",
        command: Annotated[str, described("Mistake: the command that failed.")] = "",
        error: Annotated[str, described("Mistake: what it printed.")] = "",
        solution: Annotated[str, described("Mistake: what fixed it.")] = "",
        key: Annotated[str, described("Claim: what it is about, such as api.timeout.")] = "",
        value: Annotated[str | float, described("Claim: what you observed.")] = "",
        certainty: Annotated[float, described("Claim: from 0 to 1.")] = claiming.DEFAULT_CERTAINTY,
        redact: Redact = False,
    ) -> Recorded:
        """Record a memory, a mistake or a claim. Other agents see it after the next sync, marked
        unreviewed; a mistake warns them before the same command."""
        corpus, agent = context.corpus, context.agent
        if kind == "claim":
            held = value if isinstance(value, str) else f"{value:.15g}"
            return answer(
                claiming.set_claim(corpus, agent, key, held, certainty, text, redact=redact)
            )
        if kind == "mistake":
            parts = {"command": command, "error": error, "lesson": text, "solution": solution}
            return answer(
                remembering.record_mistake(corpus, agent, **parts, tags=tags or (), redact=redact)
            )
        parts = {"to": to, "task": task, "findings": findings, "next_step": next_step}
        return answer(
            remembering.add_memory(
                corpus, agent, kind, text, **parts, tags=tags or (), redact=redact
            )
        )
