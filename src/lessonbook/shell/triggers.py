"""What a command line does, and which triggers it meets. docs/hooks.md has their rules."""

import re
import shlex
from functools import lru_cache
from typing import NamedTuple

from lessonbook.shell.parse import SHELLS, Command, parse_commands


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


INTERPRETERS = SHELLS | names("python node ruby perl php tsx ts-node Rscript")
# They stand around the command that matters, and their failures say nothing of their next use.
INCIDENTAL = names(
    ". : [ [[ awk cat cd cut date diff echo env exit export false file find grep head jq less ls "
    "popd printf pushd pwd rg set sleep sort source stat tail tee test tr true type uniq unset "
    "wait wc which command"
)
# They change something for the commands after them, although they are incidental.
_PREPARING = names(". cd export popd pushd set sleep source tee unset")
_VIEWERS = names(
    "ack ag bat column dmesg egrep fd fgrep history journalctl man more nl strings tac "
    "tree xxd yq zcat zgrep"
)
_PRINTERS = _VIEWERS | names("awk cat diff find grep head jq less ls rg tail")
_LOOKING_SUBCOMMANDS = names(
    "blame cat-file describe diff freeze grep help info inspect list log logs ls ls-files ps "
    "reflog search show status view"
)
# Their first operand is data, not a subcommand.
_WITHOUT_SUBCOMMANDS = INCIDENTAL | names(
    "cc chmod chown clang cp curl dd du eslint g++ gcc gzip http.server iconv java javac jest kill "
    "ln mkdir mv mypy mysql ping pkill psql pytest rm rmdir rsync scp sed sqlite3 ssh tar touch "
    "tsc unzip venv wget zip"
)
# Used for so many things that the name alone is no trigger.
_COMMON_TOOLS = names("apt cargo docker gh git go kubectl make npm pip pnpm sudo uv yarn")
_GENERAL = INTERPRETERS | _WITHOUT_SUBCOMMANDS | _COMMON_TOOLS
# Programs and subcommands after which one more word belongs to the subcommand.
_GROUPS = names("aws az gcloud gh")
_SUBGROUPS = {
    "docker": names("compose container image network system volume"),
    "git": names("remote stash submodule worktree"),
    "go": names("mod"),
    "uv": names("pip tool"),
    **dict.fromkeys(("npm", "pnpm", "yarn"), names("run")),
}
_SINGLE_DASH_WORDS = names("cc clang ffmpeg find g++ gcc go java javac openssl sqlite3 terraform")
_TAKES_VALUE = {
    "apt": names("-o -t -c"),
    "cargo": names("-p --manifest-path"),
    "curl": names("-A -d -H -o -u -w -X --data --header"),
    "docker": names("-H --context --host --file --project-name"),
    "git": names("-m --message"),
    "kubectl": names("-n --namespace --context --kubeconfig"),
    "make": names("-C -f"),
    "node": names("-e -r --eval --require --import"),
    "npm": names("-w --prefix --workspace --registry"),
    "pip": names("-c -e -f -i -r -t --find-links --index-url --python --proxy --cache-dir"),
    "pytest": names("-k -m -n -p"),
    "python": names("-c -W -X"),
    **dict.fromkeys(SHELLS, names("-o")),
}
_NPM_ALIASES = {"i": "install", "add": "install", "run-script": "run"}
_SAME_AS = {
    "chmod": {"--recursive": "-R"},
    "curl": {"--insecure": "-k"},
    "git": {"-f": "--force"},
    "npm": {"--global": "-g", "-f": "--force", **_NPM_ALIASES},
    "pip": {"--upgrade": "-U", "--requirement": "-r", "--editable": "-e"},
    "rm": {"-R": "-r", "--recursive": "-r", "--force": "-f"},
}
# They change what a command prints or asks, not what it does.
_HARMLESS = names(
    "-q -v -y --quiet --silent --verbose --yes --assume-yes --color --no-color --progress "
    "--no-progress --no-pager --no-input --no-install-recommends --no-cache-dir --no-audit "
    "--no-fund --disable-pip-version-check --message"
)
_ALSO_HARMLESS = {
    "apt": names("-o"),
    "curl": names("-f -s -S -L -o"),
    "git": names("-m"),
    "make": names("-C -j -s"),
    "pytest": names("-k -s -x --tb"),
    "python": names("-u -B"),
}
_FLAG = re.compile(r"--?[A-Za-z0-9][^\s=]*+(?:=|\Z)")
_SUBCOMMAND = re.compile(r"[a-z][a-z0-9:_-]{0,39}")
_NAME = re.compile(r"\w[\w.+-]{0,99}")


class _Call(NamedTuple):
    """A command's arguments, sorted by their role."""

    program: str
    words: tuple[str, ...]
    flags: frozenset[str]
    settings: frozenset[tuple[str, str]]  # the flags that are known to have a value, with it
    first: int  # the words before this one follow flags, and may be those flags' values

    @property
    def operands(self) -> set[str]:
        return {*self.words, *(value for _, value in self.settings)}


def normalise(trigger: str) -> str:
    """The canonical spelling, which starts with the program; "" unless it is one command."""
    if not (call := _trigger(trigger)):
        return ""
    bare = call.flags - {flag for flag, _ in call.settings}
    settings = [f"{flag}={value}" for flag, value in call.settings]
    return shlex.join([call.program, *call.words, *sorted([*bare, *settings])])


def matches(trigger: str, command: Command) -> bool:
    """Whether the command has the trigger's program, words and flags. It may have more."""
    wanted = _trigger(trigger)
    if wanted is None or wanted.program != command.program:
        return False
    call, head = _call(command), _head(wanted._replace(first=0))
    has_head = any(call.words[at : at + len(head)] == head for at in range(call.first + 1))
    return has_head and wanted.flags <= call.flags and wanted.operands <= call.operands


def trigger_for(failed_command_line: str) -> str:
    """The trigger that warns of a mistake's next occurrence; "" if it would be too wide."""
    if not (calls := _main_calls(failed_command_line)):
        return ""
    call = calls[-1]
    head = _head(call)
    flags = call.flags - _HARMLESS - _ALSO_HARMLESS.get(call.program, frozenset())
    is_vague = call.program in _GENERAL and not flags and (not head or _only_looks(call))
    if is_vague or (call.program in INTERPRETERS and not head):
        return ""
    return normalise(shlex.join([call.program, *head, *flags]))


def job_of(line: str) -> str:
    """What a line does, without its operands and flags; "" if it only looks or prepares."""
    calls = (call for call in _main_calls(line) if not _only_looks(call))
    return " && ".join(" ".join([call.program, *_head(call)]) for call in calls)


def has_effect(line: str) -> bool:
    """Whether the line may change how a later command ends."""
    writes = re.search(r">(?!&|\s*/dev/null)", line)
    prepares = any(command.program in _PREPARING for command in parse_commands(line))
    return bool(writes or prepares or job_of(line))


def only_reads(line: str) -> bool:
    """Then an error in its output is old news, as in `cat old.log`."""
    return not any(map(_does_a_job, parse_commands(line)))


def printers_of(line: str) -> list[str]:
    """The line's programs, if none does more than print or search files. Otherwise nothing."""
    programs = [command.program for command in parse_commands(line)]
    are_harmless = (_PRINTERS | INCIDENTAL - {".", "source"}).issuperset(programs)
    return programs if are_harmless and not _PRINTERS.isdisjoint(programs) else []


def may_hide_failure(line: str) -> bool:
    """Whether a job's exit code gives way to a later command's, as in `make | tail`."""
    return bool(re.search(r"[|;\n]", line)) and any(map(_does_a_job, parse_commands(line)[:-1]))


def _does_a_job(command: Command) -> bool:
    line = shlex.join([command.program, *command.args])
    return command.program not in _VIEWERS and bool(job_of(line))


def _only_looks(call: _Call) -> bool:
    if call.program == "sed":
        return call.flags.isdisjoint({"-i", "--in-place"})
    return "--help" in call.flags or not _LOOKING_SUBCOMMANDS.isdisjoint(_head(call))


def _main_calls(line: str) -> list[_Call]:
    return [_call(command) for command in parse_commands(line) if command.program not in INCIDENTAL]


def _head(call: _Call) -> tuple[str, ...]:
    """The subcommand or the script: the words whose place matters."""
    if call.program in INTERPRETERS:
        return tuple(word for word in call.words[:1] if _NAME.fullmatch(word))
    words = call.words[call.first : call.first + 2]
    if call.program in _WITHOUT_SUBCOMMANDS or not words or not _SUBCOMMAND.fullmatch(words[0]):
        return ()
    grouped = call.program in _GROUPS or words[0] in _SUBGROUPS.get(call.program, ())
    return tuple(filter(_SUBCOMMAND.fullmatch, words if grouped else words[:1]))


@lru_cache(maxsize=1024)
def _trigger(trigger: str) -> _Call | None:
    commands = parse_commands(trigger)
    is_one = len(commands) == 1 and _NAME.fullmatch(commands[0].program)
    return _call(commands[0]) if is_one else None


@lru_cache(maxsize=16)  # one command meets many triggers
def _call(command: Command) -> _Call:
    program, same = command.program, _SAME_AS.get(command.program, {})
    words: list[str] = []
    flags: set[str] = set()
    settings: set[tuple[str, str]] = set()
    first, open_flag = 0, ""
    args = iter(command.args)
    for arg in args:
        if arg == "--":
            words.extend(args)
        elif _FLAG.match(arg):
            given, value = _option(arg, program)
            flags.update(same.get(name, name) for name in given)
            if value:
                settings.add((same.get(given[-1], given[-1]), value))
            open_flag = given[-1] if value is None else ""
        elif open_flag in _TAKES_VALUE.get(program, ()):
            settings.add((same.get(open_flag, open_flag), arg))
            open_flag = ""
        else:
            first += bool(open_flag) and first == len(words)
            words.append(arg)
            open_flag = ""
    if words and program in INTERPRETERS:
        words[0] = words[0].rpartition("/")[2]
    elif words:
        words[0] = same.get(words[0], words[0])
    if program in _TAKES_VALUE or program in INTERPRETERS:  # their values are already set apart
        first = 0
    return _Call(program, tuple(words), frozenset(flags), frozenset(settings), first)


def _option(arg: str, program: str) -> tuple[list[str], str | None]:
    """The flags in one argument, and the value that is attached to the last."""
    if arg.startswith("--") or program in _SINGLE_DASH_WORDS:
        name, equals, value = arg.partition("=")
        return [name], value if equals else None
    flags: list[str] = []
    for at, letter in enumerate(arg[1:], 1):
        if flags and (not letter.isalpha() or flags[-1] in _TAKES_VALUE.get(program, ())):
            return flags, arg[at:].removeprefix("=")
        flags.append("-" + letter)
    return flags, None
