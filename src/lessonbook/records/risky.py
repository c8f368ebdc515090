"""The commands in a record's Markdown: those that a reviewer should look at, and those to run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from markdown_it import MarkdownIt
from markdown_it.token import Token

from lessonbook.shell.parse import SHELLS, SUBSTITUTION, Command, parse_commands
from lessonbook.shell.triggers import matches

_SHELL_FENCES = ("", "sh", "bash", "shell", "console")
_DOWNLOADERS = ("curl", "wget", "base64")
_RUNNERS = SHELLS | {"python", "node", "perl", "ruby", "eval", "source", ".", "iex"}
_NO_TLS = "turns off TLS verification"
_DEVICE = "writes to a device"
_TRIGGERS = {
    "deletes recursively without asking": ("rm -rf", "find -delete", "git clean -f"),
    _NO_TLS: ("curl -k", "wget --no-check-certificate", "pip --trusted-host"),
    "overwrites a remote's history": ("git push --force", "git push --mirror"),
    "discards uncommitted work": ("git reset --hard",),
    "lets every user write": tuple(f"chmod {m}" for m in ("777", "0777", "666", "a+rwx", "o+w")),
    "skips a safety check": (
        *("git --no-verify", "pip --break-system-packages", "apt --allow-unauthenticated"),
        *("docker --privileged", "setenforce 0", "ufw disable"),
    ),
}
_PROGRAMS = {*_DOWNLOADERS, *(each.split()[0] for group in _TRIGGERS.values() for each in group)}
_PROGRAM_IN_PROSE = re.compile(rf"\b(?:{'|'.join(sorted(_PROGRAMS))}) ")
_PROSE_REACH = 200
# Settings and paths, which are as telling in a variable, a file or a program as in a command.
_PATTERNS = {
    _NO_TLS: re.compile(
        r"ssl_?verify[= ]+[\"']?(?:false|0)|GIT_SSL_NO_VERIFY=|\bverify ?= ?False"
        r"|NODE_TLS_REJECT_UNAUTHORIZED=[\"']?0|strict-ssl[= ]false|PYTHONHTTPSVERIFY=0"
        r"|_create_unverified_context|--insecure-skip-tls-verify",
        re.IGNORECASE,
    ),
    "turns off SSH host checking": re.compile(r"StrictHostKeyChecking[= ]no", re.IGNORECASE),
    _DEVICE: re.compile(r"(?:> ?|\bof=|\btee )/dev/(?:[shv]d|xvd|nvme|mmcblk|r?disk|mapper|mem)"),
    "opens a network connection from the shell": re.compile(r"/dev/(?:tcp|udp)/"),
    "touches a credential file": re.compile(
        r"\.ssh/(?:id_\w++(?!\.pub)|authorized_keys)|\.aws/credentials|\.git-credentials|\.netrc"
        r"|\.pypirc|\.kube/config|\.docker/config\.json|gh/hosts\.yml|/etc/(?:shadow|sudoers)"
        r"|\bcat (?:[\w./~-]{0,99}/)?\.(?:env|npmrc)(?![\w.])"
    ),
}


@dataclass(frozen=True)
class Risk:
    line: int  # from 1
    command: str
    why: str


def risky_commands(markdown: str) -> list[Risk]:
    """Known dangerous commands in code and in prose. Finding none proves nothing."""
    found: dict[tuple[int, str], Risk] = {}
    for line, text in _code_lines(markdown):
        for why in _reasons(text):
            found.setdefault((line, why), Risk(line, text, why))
    return list(found.values())


def code_blocks(markdown: str) -> list[str]:
    """The shell scripts in fenced blocks. Of a transcript, only what follows a `$ ` prompt."""
    scripts = []
    for token in _tokens(markdown):
        language = token.info.strip().partition(" ")[0].lower()
        if token.type != "fence" or language not in _SHELL_FENCES:
            continue
        script = token.content
        if language == "console" or script.lstrip().startswith("$ "):
            script = "\n".join(re.findall(r"^[ \t]*+\$ ((?:.*\\\n)*+.*)", script, re.MULTILINE))
        if script.strip():
            scripts.append(script.strip("\n"))
    return scripts


def _tokens(markdown: str) -> list[Token]:
    # With HTML on, code inside a `<details>` would be passed over.
    return MarkdownIt("commonmark", {"html": False}).parse(markdown.removeprefix("\ufeff"))


def _code_lines(markdown: str) -> Iterator[tuple[int, str]]:
    """Each inline span, and each line of a block together with its continuation lines."""
    for token in _tokens(markdown):
        line = token.map[0] + 1 if token.map else 1
        if token.type in ("fence", "code_block"):
            line += 1 if token.type == "fence" else 0
            for text in re.split(r"(?<![\\|])\n", token.content):
                yield line, text.strip().removeprefix("$ ")
                line += text.count("\n") + 1
        for child in token.children or ():
            if child.type in ("softbreak", "hardbreak"):
                line += 1
            elif child.type == "code_inline":
                yield line, child.content.removeprefix("$ ")
            elif child.type == "text":
                for start in _PROGRAM_IN_PROSE.finditer(child.content):
                    yield line, child.content[start.start() : start.start() + _PROSE_REACH]


def _reasons(text: str) -> Iterator[str]:
    downloaded = False
    for command in parse_commands(text):
        if downloaded and _runs_its_input(command):
            yield "runs downloaded or encoded text as a program"
        downloaded = downloaded or command.program in _DOWNLOADERS
        if command.program.startswith(("mkfs", "wipefs")):
            yield _DEVICE
        for why, triggers in _TRIGGERS.items():
            if any(matches(trigger, command) for trigger in triggers):
                yield why
    yield from (why for why, pattern in _PATTERNS.items() if pattern.search(text))


def _runs_its_input(command: Command) -> bool:
    if command.program not in _RUNNERS:
        return False
    script = next((arg for arg in command.args if arg == "-" or not arg.startswith("-")), "-")
    return script == SUBSTITUTION or (command.piped and (script == "-" or "-s" in command.args))
