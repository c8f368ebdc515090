"""The commands of the jobs: harvest, curate and verify."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, confirm

from lessonbook.cli.options import RecordId, flag
from lessonbook.cli.output import Line, Reply, Styled, count, quoted, say
from lessonbook.cli.session import Session
from lessonbook.hub.curate import curate
from lessonbook.hub.harvest import harvest
from lessonbook.hub.verify import plan_verification, verify
from lessonbook.journal.folding import DAYS_OF_DETAIL
from lessonbook.project import project_in

_HOST = Option(help="claude-code, codex, copilot, gemini, hermes, openclaw or opencode.")
_PATHS = Argument(metavar="[PATH]...", help="Files or folders. Default: the host's own.")
_PROJECTS = flag("--project", "Take only what ran in this folder. Needed without PATH.")
_TIMEOUT = flag("--timeout", "The limit for all commands together.", metavar="SECONDS")


def harvest_command(
    session: Session,
    host: Annotated[str, _HOST],
    paths: Annotated[list[Path] | None, _PATHS] = None,
    projects: Annotated[list[Path] | None, _PROJECTS] = None,
) -> Reply:
    """Count the failures, procedures and usage in agents' transcripts, for `lessons gaps`."""
    here = session.corpus.project.folders[-1:]
    if not projects or any(project_in(each).folders[-1:] != here for each in projects):
        session.corpus = session.corpus.beyond_the_project()
    new = harvest(session.corpus, session.agent, host, paths or (), projects or ())
    tokens = ", ".join(f"{n:,} {name.replace('_', ' ')}" for name, n in new.tokens.items())
    lines = [
        f"New in {count(new.transcripts, 'transcript')}: {count(new.commands, 'command')}, "
        f"{new.failures:,} with a failing exit code, {count(new.calls, 'model call')}.",
        f"Tokens: {tokens}.",
        f"Added {count(new.mistakes, 'failure')}. `lessons gaps` lists those that recur.",
    ]
    return Reply(new, lines, has_recorded=bool(new.mistakes))


def curate_command(
    session: Session,
    limit: Annotated[int, Option(help="The most proposals.")] = 5,
    dry_run: Annotated[bool, Option("--dry-run", help="Show them; change nothing.")] = False,
    keep_days: Annotated[int, Option(help="Fold events older than this.")] = DAYS_OF_DETAIL,
) -> Reply:
    """Sync, propose the lessons and changes that the journal calls for, and fold old events."""
    done = curate(session.corpus, session.agent, limit, keep_days, dry_run)
    lines: list[Line] = []
    for each in done.proposals:
        facts = " | ".join(filter(None, [each.id, each.state, each.url]))
        lines += [Styled(each.title, "strong"), f"   {facts}"]
        lines += quoted("Evidence", each.evidence if each.state == "planned" else "")
    if done.more:
        lines.append("More are waiting. Curate again, or raise --limit.")
    elif not done.proposals:
        lines.append("There is nothing new to propose.")
    if folded := done.folded:
        lines.append(
            f"Folded {folded.events} event(s) from before {folded.before} into the summary, and "
            f"deleted {folded.refs} node ref(s). {folded.kept} event(s) are kept whole."
        )
    return Reply(done, lines)


def verify_command(
    session: Session,
    name: RecordId,
    yes: Annotated[bool, Option("--yes", "-y", help="Run them without asking.")] = False,
    timeout: Annotated[float, _TIMEOUT] = 120,
) -> Reply:
    """Show a lesson's verification commands, run them here, and record how they ended."""
    plan = plan_verification(session.corpus, name)
    shown = {"id": plan.record.id, "commands": plan.commands, "risks": plan.risks}
    shown["warnings"] = plan.warnings
    if not session.as_json:
        say([Styled(f"{plan.record.id}: {plan.record.title}", "strong")])
        say(line for script in plan.commands for line in quoted("Commands", script))
        say(Styled(f"Risky command, {r.why}: {r.command}", "caution") for r in plan.risks)
    if not yes and not (session.interactive and confirm("Run this here, as you?")):
        error = "Nothing was run. Read the commands, then agree to them with --yes."
        return Reply({"error": error, **shown}, code=2)
    code, output, ci = verify(session.corpus, session.agent, plan, timeout)
    failed = f"Stopped after {timeout:g} s." if code is None else f"Failed: exit {code}."
    last = Styled("Passed.", "good") if code == 0 else Styled(failed, "bad")
    done = {"passed": code == 0, "timed_out": code is None, "exit_code": code, "output": output}
    return Reply({**shown, **done, "ci": ci}, [*quoted("Output", output), last], int(code != 0))
