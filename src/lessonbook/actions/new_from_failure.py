"""`new --from`: the parts of a lesson that a recorded failure already holds."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from lessonbook.actions.drafts import Drafted
from lessonbook.actions.new_from_source import filled_from_page, is_in_a_source
from lessonbook.actions.recorded import capture
from lessonbook.corpus.local import LocalCorpus
from lessonbook.error_lines import error_lines
from lessonbook.errors import LessonsError, NotFoundError
from lessonbook.failure_identity import lasting_phrase, read_failure, recurrence_id
from lessonbook.journal.events import AnswerEvent, FailureEvent
from lessonbook.journal.queries import own_failures
from lessonbook.records.compose import NewLesson
from lessonbook.records.layout import slug
from lessonbook.records.markdown import fenced
from lessonbook.records.parser import parse_text
from lessonbook.shell.parse import parse_commands
from lessonbook.shell.triggers import job_of
from lessonbook.text import one_line, read_text

_FAILURES_READ = 200
_LONGEST_COMMAND = 200


def corpus_that_asked(corpus: LocalCorpus, name: str) -> LocalCorpus:
    """In a project with a corpus of its own, the user's hooks record failures in the fleet's."""
    if corpus.fleet and name and name.lower() != "last":
        for each in (corpus, corpus.fleet):
            with suppress(NotFoundError):
                _named(each, name)
                return each
    return corpus


def filled_from(corpus: LocalCorpus, name: str, lesson: NewLesson) -> NewLesson:
    """The lesson with the parts that its author left empty filled in."""
    if is_in_a_source(corpus, name):
        return filled_from_page(corpus, name, lesson)
    failure = _failure(corpus, name, lesson.author)
    error = failure.error or read_failure(failure.output).line
    if not failure.key:  # then it may be just the last line of whatever was printed
        error = read_failure(error_lines(error) or error_lines(failure.output)).line
    if not error and not (lesson.title and lesson.problem):
        raise LessonsError(
            f"The failure {name} printed no error. Give the lesson's title and problem yourself."
        )
    jobs = parse_commands(job_of(failure.command)) or parse_commands(failure.command)
    program = jobs[-1].program if jobs else ""
    tool = "" if "." in program else slug(program, 30)  # a script's name is no tool's
    phrase = lasting_phrase(error)
    command = _line_that_ran(failure.command, program)
    return replace(
        lesson,
        title=lesson.title or _title(phrase or error),
        domain=lesson.domain or slug(failure.project.rpartition("/")[2]) or tool,
        tags=lesson.tags or list(filter(None, [tool, slug(failure.project.rpartition("/")[2])])),
        problem=lesson.problem or fenced(f"$ {command}\n{error}", "console"),
        errors=lesson.errors or list(filter(None, [phrase])),
        projects=list(filter(None, [failure.project])),
    )


def note_as_answer(corpus: LocalCorpus, name: str, agent: str, draft: Drafted) -> None:
    """So that hooks prefer it for that failure, however general its author has made its words."""
    if not is_in_a_source(corpus, name) and (failure := _failure(corpus, name, agent)).key:
        uid = parse_text(read_text(Path(draft.path)), draft.id).uid
        recurrence = recurrence_id(failure.project, failure.key)
        capture(corpus, agent, [AnswerEvent(subject=recurrence, lesson=uid, once=recurrence + uid)])


def _failure(corpus: LocalCorpus, name: str, agent: str) -> FailureEvent:
    return _latest(corpus, agent) if name.lower() == "last" else _named(corpus, name)


def _named(corpus: LocalCorpus, name: str) -> FailureEvent:
    with suppress(NotFoundError):
        if isinstance(event := corpus.journal.get(name), FailureEvent):
            return event
    raise NotFoundError(
        f"No recorded failure has the id {one_line(name)}. Give the id from the hook's request, "
        "or `last` for your latest failure in this project."
    )


def _latest(corpus: LocalCorpus, agent: str) -> FailureEvent:
    """Slips are passed over, since an agent makes some while it looks for the fix."""
    project = corpus.project.name
    failures = own_failures(corpus.journal, project, _FAILURES_READ)
    # A host's hooks may have been installed under another name than its shell has.
    failures = [each for each in failures if each.agent == agent] or failures
    with_error = [each for each in failures if each.output.strip()]
    if not with_error:
        raise NotFoundError(
            f"No failure is recorded here for {project or 'this folder'}. Hooks and `lessons run` "
            "record them. Run this in the project's folder, or describe the problem yourself."
        )
    return next((each for each in with_error if not each.slip), with_error[0])


def _title(error: str) -> str:
    """Without an exception's module, and without what Markdown would take for a tag."""
    return one_line(re.sub(r"^(?:\w+\.)+(?=[A-Z]\w+:)|[<>]", "", error), 100)


def _line_that_ran(command: str, program: str) -> str:
    """Agents often write a script and run it in one call, and the script is no part of a lesson."""
    lines = command.strip().split("\n")
    running = (line for line in reversed(lines) if program and program in line)
    return one_line(next(running, lines[-1]), _LONGEST_COMMAND)
