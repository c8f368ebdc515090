"""The commands that a shell line would run. Nothing is expanded and nothing is executed."""

import re
from collections import deque
from typing import NamedTuple

SUBSTITUTION = "$()"  # stands in a word for `$(...)`, backticks and `<(...)`
SHELLS = frozenset({"sh", "bash", "dash", "zsh", "ksh", "ash"})

_MAX_NESTED_SHELLS = 4  # each level reads its text again, so this keeps the time linear
_ALIASES = {"apt-get": "apt", "nodejs": "node", "py.test": "pytest", "py": "python"}
_VERSIONED = re.compile(r"^(python|pip)[\d.]*\Z")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*+\+?=")
_KEYWORDS = frozenset({"if", "then", "elif", "else", "while", "until", "do", "!", "{"})
_NOT_COMMANDS = frozenset({"for", "select", "case", "esac", "fi", "done", "}", "function"})

# Programs that run the rest of their line, each with those of its options that take a value.
_WRAPPERS = {
    "sudo": "-u -g -h -p -C -D -R -T -U -r -t --user --group --host --prompt --chdir",
    "doas": "-u -C",
    "env": "-u -C --unset --chdir",
    "time": "-f -o --format --output",
    "timeout": "-s -k --signal --kill-after",
    "xargs": "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs",
    "nice": "-n --adjustment",
    "ionice": "-c -n --class --classdata",
    "stdbuf": "-i -o -e",
    "watch": "-n --interval",
    "exec": "-a",
    **dict.fromkeys(("nohup", "setsid", "command"), ""),
    **dict.fromkeys(("npx", "bunx"), "-p --package"),
    "uv run": "-p --python --with --extra --group --project --directory --package --env-file",
    "uvx": "-p --python --with --from",
    "npm exec": "-w --package --workspace",
    "pnpm dlx": "--package",
    "conda run": "-n -p --name --prefix",
    "pipx run": "--spec --python",
    **dict.fromkeys(("pnpx", "pnpm exec", "yarn exec", "yarn dlx", "bun x", "bundle exec"), ""),
    **dict.fromkeys(("poetry run", "pipenv run", "pdm run", "hatch run", "composer exec"), ""),
}
_LAUNCHER_OPTIONS = "-C -F -w --dir --directory --filter --prefix --project --workspace"
_GIT_OPTIONS = "-C -c --git-dir --work-tree --namespace --config-env"

_EXPANSIONS = (
    r"\\(?P<escaped>.?)|(?P<opaque>\$\(\([^()]*+\)\)|\$\{[^{}]*+\})|(?P<open>\$\(|`)|(?P<quote>\")"
)
_QUOTED = re.compile(_EXPANSIONS + r'|(?P<text>[^\\$`"]++|\$)', re.DOTALL)
_UNQUOTED = re.compile(
    _EXPANSIONS + r"|(?P<space>[^\S\n]++)|'(?P<single>[^']*+)'?|\$'(?P<ansi>(?:[^'\\]|\\.)*+)'?"
    r"|(?P<inert>\(\([^()]*+\)\)|(?<==)\([^()]*+\))|(?P<process>[<>]\()"
    r"|(?P<redirect><<<|<<-?|&>>?|[<>]&|>[>|]?|<>?)|(?P<end>&&|\|\||\|&?|[;&\n()])"
    r"|(?P<text>[^\s\\$`\"'<>&|;()#]++|[$#])",
    re.DOTALL,
)


class Command(NamedTuple):
    """One simple command, without its wrappers, variables and redirections."""

    program: str  # canonical: `pip` for `/usr/bin/pip3` and for `python -m pip`
    args: tuple[str, ...] = ()
    piped: bool = False  # it reads the output of the command before it


def parse_commands(line: str, depth: int = 0) -> list[Command]:
    """Every simple command in the order it starts. Broken syntax is read as far as it goes."""
    found = []
    for command in _Splitter(line if depth else line.replace("\r\n", "\n")).split():
        script = _inline_script(command)
        is_nested = script and script != SUBSTITUTION and depth < _MAX_NESTED_SHELLS
        found += parse_commands(script, depth + 1) if is_nested else [command]
    return found


def _program(word: str) -> str:
    name = word.rpartition("/")[2].removesuffix(".exe")
    return _ALIASES.get(name) or _VERSIONED.sub(r"\1", name)


def _after_options(words: list[str], at: int, with_value: str) -> int:
    takes_value = with_value.split()
    while at < len(words) and words[at].startswith("-"):
        word = words[at]
        if word == "--":
            return at + 1
        at += 2 if (word if word.startswith("--") else "-" + word[1:][-1:]) in takes_value else 1
    return at


def _unwrap(words: list[str], piped: bool) -> Command | None:
    at = 0
    while at < len(words):
        if words[at] in _KEYWORDS or _ASSIGNMENT.match(words[at]):
            at += 1
        elif (inner := _wrapped(words, at)) < len(words):
            at = inner
        else:
            break
    if at >= len(words) or words[at] in _NOT_COMMANDS or not (program := _program(words[at])):
        return None
    start = _after_options(words, at + 1, _GIT_OPTIONS) if program == "git" else at + 1
    return Command(program, tuple(words[start if start < len(words) else at + 1 :]), piped)


def _wrapped(words: list[str], at: int) -> int:
    """Where the command starts that the one at `at` runs; past the end if it runs none."""
    program, following = _program(words[at]), "".join(words[at + 1 : at + 2])
    if program == "python":
        return _module(words, at + 1)
    if program in _WRAPPERS and not (program == "command" and following in ("-v", "-V")):
        duration = 1 if program == "timeout" else 0
        return _after_options(words, at + 1, _WRAPPERS[program]) + duration
    verb = _after_options(words, at + 1, _LAUNCHER_OPTIONS)
    if (pair := " ".join([program, *words[verb : verb + 1]])) in _WRAPPERS:
        return _after_options(words, verb + 1, _WRAPPERS[pair])
    if program in ("mise", "asdf", "dotenv", "op", "doppler") and "--" in words[at:]:
        return words.index("--", at) + 1
    return len(words)


def _module(words: list[str], at: int) -> int:
    while at < len(words) and words[at].startswith("-") and words[at] not in ("-c", "-"):
        if re.fullmatch("-[BEIOPSbqsu]*m", words[at]):
            return at + 1
        at += 2 if words[at] in ("-W", "-X") else 1
    return len(words)


def _inline_script(command: Command) -> str:
    if command.program not in SHELLS:
        return " ".join(command.args) if command.program == "eval" else ""
    words = list(command.args)
    at = _after_options(words, 0, "-o -O")
    inline = any("c" in word and word[0] == "-" and word[1] != "-" for word in words[:at])
    return words[at] if inline and at < len(words) else ""


class _Level:
    """The command being read at one depth of parentheses or substitution."""

    def __init__(self, closer: str = "", piped: bool = False) -> None:
        self.closer, self.piped, self.quoted = closer, piped, False
        self.redirect = ""  # the operator whose target is the next word
        self.words: list[str] = []
        self.pieces: list[str] = []  # of the unfinished word


class _Splitter:
    """One pass with its own stack: shlex knows no substitutions, here-documents or `2>`."""

    def __init__(self, line: str) -> None:
        self.line, self.at = line, 0
        self.levels = [_Level()]
        self.here_documents: deque[str] = deque()
        self.found: list[Command] = []

    def split(self) -> list[Command]:
        while token := (_QUOTED if self.levels[-1].quoted else _UNQUOTED).match(self.line, self.at):
            self.at = token.end()
            kind = token.lastgroup or ""
            self._read(kind, token[kind], self.levels[-1])
        while self.levels:
            self._end_command(self.levels.pop())
        return self.found

    def _read(self, kind: str, text: str, level: _Level) -> None:
        if kind == "space":
            self._end_word(level)
        elif kind == "end":
            self._operator(text, level)
        elif kind == "quote":
            level.quoted = not level.quoted
            level.pieces.append("")
        elif kind == "open" and text == level.closer:
            self._end_command(self.levels.pop())
        elif kind in ("open", "process"):
            level.pieces.append(SUBSTITUTION)
            self.levels.append(_Level("`" if text == "`" else ")"))
        elif kind == "redirect":
            if len(level.pieces) == 1 and level.pieces[0].isdigit():
                level.pieces.clear()
            self._end_word(level)
            level.redirect = text
        elif kind == "escaped":
            if text != "\n":
                level.pieces.append("\\" + text if level.quoted and text not in '$`"\\' else text)
        elif kind == "text" and text == "#" and not level.pieces:
            self.at = self._line_end()
        elif kind != "inert":
            level.pieces.append(text)

    def _operator(self, text: str, level: _Level) -> None:
        if text == ")" and level.closer == ")":
            self._end_command(self.levels.pop())
        elif text in "()":  # what stands before it is a function's name or a pattern of `case`
            level.words, level.pieces = [], []
            if text == "(":
                self.levels.append(_Level(")", level.piped))
                level.piped = False
        else:
            self._end_command(level)
            if text == "\n":
                self._skip_here_documents()
            else:
                level.piped = text in ("|", "|&")

    def _end_word(self, level: _Level) -> None:
        if not level.pieces:
            return
        word = "".join(level.pieces)
        if level.redirect in ("<<", "<<-"):
            self.here_documents.append(word)
        elif not level.redirect:
            level.words.append(word)
        level.pieces, level.redirect = [], ""

    def _end_command(self, level: _Level) -> None:
        self._end_word(level)
        if level.words:
            if command := _unwrap(level.words, level.piped):
                self.found.append(command)
            level.piped = False
        level.words, level.redirect = [], ""

    def _line_end(self) -> int:
        end = self.line.find("\n", self.at)
        return len(self.line) if end < 0 else end

    def _skip_here_documents(self) -> None:
        while self.here_documents and self.at < len(self.line):
            start, self.at = self.at, min(self._line_end() + 1, len(self.line))
            if self.line[start : self.at].strip() == self.here_documents[0]:
                self.here_documents.popleft()
