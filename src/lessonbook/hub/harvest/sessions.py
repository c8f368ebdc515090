"""What one session's commands show: mistakes that were put right, and runs that worked."""

from dataclasses import dataclass, field
from typing import Any

from lessonbook.actions.mistake import new_mistake
from lessonbook.error_lines import error_lines
from lessonbook.failure_identity import read_failure, recurrence_id
from lessonbook.journal.events import MemoryEvent, MistakeEvent
from lessonbook.shell.effects import may_edit_files
from lessonbook.shell.triggers import has_effect, job_of, related
from lessonbook.text import one_line

RUN_LENGTH = 3
_PATIENCE = 12  # commands after which a success says nothing about an earlier failure
_MAX_FIX_STEPS = 4
_MAX_JOBS = 30
_JOBS_IN_SUMMARY = 4


@dataclass
class Session:
    """Its texts are masked before they come here, and it is stored between harvests."""

    key: str
    agent: str
    host: str
    folder: str
    project: str = ""
    at: str = ""
    tools: int = 0
    commands: int = 0
    failures: int = 0
    jobs: dict[str, int] = field(default_factory=dict)
    unfixed: list[dict[str, Any]] = field(default_factory=list)
    run: list[str] = field(default_factory=list)  # the last commands that did a job and worked
    position: int = 0  # of the last of those; a failure leaves a gap

    def failed(self, key: str, command: str, output: str) -> None:
        self.failures += 1
        if has_effect(command):
            self.run, self.position = [], self.position + 1
        # A retry that fails too replaces the first try: the fix belongs to the last error.
        self.unfixed = [each for each in self._recent() if not related(each["command"], command)]
        if read_failure(output).key and related(command, command):
            failure = {"key": key, "command": command, "output": output}
            self.unfixed.append(failure | {"number": self.commands, "since": []})

    def succeeded(self, command: str) -> list[MistakeEvent]:
        """The mistakes that this command has put right, unless that took changes to files."""
        recent = self._recent()
        fixed = [each for each in recent if related(each["command"], command)]
        self.unfixed = [each for each in recent if each not in fixed]
        if self.unfixed and has_effect(command):
            for each in self.unfixed:
                each["since"] = [*each["since"], command]
            # With more steps than that, nobody can tell which of them was the fix.
            self.unfixed = [each for each in self.unfixed if len(each["since"]) <= _MAX_FIX_STEPS]
        # The same command with no other between: the fix was an edit or luck, and is not known.
        known = [each for each in fixed if each["since"] or each["command"] != command]
        leads = (self._lead(each, command) for each in known)
        return [lead for lead in leads if not may_edit_files(lead.solution, lead.command)]

    def extend_run(self, command: str) -> bool:
        """Whether this makes a new run of `RUN_LENGTH` commands."""
        job = one_line(job_of(command), 80)
        if not job:
            return False
        if job in self.jobs or len(self.jobs) < _MAX_JOBS:
            self.jobs[job] = self.jobs.get(job, 0) + 1
        if self.run and job_of(self.run[-1]) == job_of(command):
            return False
        self.run, self.position = [*self.run, command][-RUN_LENGTH:], self.position + 1
        return len(self.run) == RUN_LENGTH

    def summary(self) -> MemoryEvent:
        place = f" in {self.folder}" if self.folder else ""
        text = (
            f"A {self.host} session{place}, as of {self.at[:10]} {self.at[11:16]} UTC: "
            f"{self.tools} tool call(s), {self.commands} command(s), {self.failures} failed."
        )
        if jobs := sorted(self.jobs, key=lambda job: -self.jobs[job])[:_JOBS_IN_SUMMARY]:
            text += f" Ran {', '.join(jobs)}."
        event = MemoryEvent(subject="summary", text=text, session=self.key, harvested=True)
        event.project, event.once, event.at = self.project, f"summary {self.key}", self.at
        return event

    def _recent(self) -> list[dict[str, Any]]:
        return [each for each in self.unfixed if self.commands - each["number"] <= _PATIENCE]

    def _lead(self, failure: dict[str, Any], command: str) -> MistakeEvent:
        found = read_failure(failure["output"])
        seen = f"{one_line(found.line, 160)} (cause unknown)"
        solution = "\n".join([*failure["since"], command])
        event = new_mistake(failure["command"], error_lines(failure["output"]), seen, solution)
        event.subject = recurrence_id(self.project, found.key)
        event.harvested, event.session, event.project = True, self.key, self.project
        event.once, event.at = failure["key"], self.at
        return event
