"""What makes one line of commands risky, and the risky lines of a hit.

Searches and hooks ask this of each hit. So it loads no Markdown parser, and compiles a pattern or
loads the shell's parser only for a line that holds one of the words that they look for.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

_DOWNLOADERS = ("curl", "wget", "base64")
_FORMATTERS = ("mkfs", "wipefs")
_RUNNERS = {"python", "node", "perl", "ruby", "eval", "source", ".", "iex"}  # and shells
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
_PROGRAM_IN_PROSE = rf"\b(?:{'|'.join(sorted(_PROGRAMS))}) "
_PROSE_REACH = 200
# Settings and paths, which are as telling in a variable, a file or a program as in a command.
# Each has its reason, words of which one must occur, and a pattern.
_PATTERNS = (
    (
        _NO_TLS,
        ("verif", "unauthorized", "strict-ssl"),
        r"(?i)ssl_?verify[= ]+[\"']?(?:false|0)|GIT_SSL_NO_VERIFY=|\bverify ?= ?False"
        r"|NODE_TLS_REJECT_UNAUTHORIZED=[\"']?0|strict-ssl[= ]false|PYTHONHTTPSVERIFY=0"
        r"|_create_unverified_context|--insecure-skip-tls-verify",
    ),
    ("turns off SSH host checking", ("stricthost",), r"(?i)StrictHostKeyChecking[= ]no"),
    (_DEVICE, ("/dev/",), r"(?:> ?|\bof=|\btee )/dev/(?:[shv]d|xvd|nvme|mmcblk|r?disk|mapper|mem)"),
    ("opens a network connection from the shell", ("/dev/",), r"/dev/(?:tcp|udp)/"),
    (
        "touches a credential file",
        (".ssh/", "credentials", "netrc", "pypirc", "/config", "hosts.yml", "/etc/s", "cat "),
        r"\.ssh/(?:id_\w++(?!\.pub)|authorized_keys)|\.aws/credentials|\.git-credentials|\.netrc"
        r"|\.pypirc|\.kube/config|\.docker/config\.json|gh/hosts\.yml|/etc/(?:shadow|sudoers)"
        r"|\bcat (?:[\w./~-]{0,99}/)?\.(?:env|npmrc)(?![\w.])",
    ),
)
_MOST_READ = 20_000
_CODE_SPAN = r"(?<!`)(`++)(.+?)(?<!`)\1(?!`)"


def commands_in_prose(text: str) -> Iterator[str]:
    """What follows the name of each program that can be risky."""
    names_one = any(f"{program} " in text for program in _PROGRAMS)
    for start in re.finditer(_PROGRAM_IN_PROSE, text) if names_one else ():
        yield text[start.start() : start.start() + _PROSE_REACH]


def reasons(line: str) -> Iterator[str]:
    if _is_worth_parsing(line):
        yield from _command_reasons(line)
    lowered = line.lower()
    for why, words, pattern in _PATTERNS:
        if any(word in lowered for word in words) and re.search(pattern, line):
            yield why


def _is_worth_parsing(line: str) -> bool:
    """Whether the line may hold a risky command. It is never false for one that does."""
    bare = line.translate(str.maketrans("", "", "\\\"'"))

    def may_hold(word: str) -> bool:
        if word in bare or not word.startswith("-"):
            return word in bare
        # A short flag has many spellings, and a long one may be given by its first letter.
        return bool(re.search(rf"\s-\w*{word[2]}" if word.startswith("--") else r"\s-", bare))

    triggers = (trigger.split() for group in _TRIGGERS.values() for trigger in group)
    return (
        any(words[0] in bare and all(map(may_hold, words)) for words in triggers)
        or any(name in bare for name in _FORMATTERS)
        or (any(name in bare for name in _DOWNLOADERS) and any(mark in bare for mark in "|(`"))
    )


def _command_reasons(text: str) -> Iterator[str]:
    from lessonbook.shell.parse import SHELLS, SUBSTITUTION, parse_commands
    from lessonbook.shell.triggers import matches

    downloaded = False
    for command in parse_commands(text):
        script = next((arg for arg in command.args if arg == "-" or not arg.startswith("-")), "-")
        reads_pipe = command.piped and (script == "-" or "-s" in command.args)
        runs_input = command.program in SHELLS | _RUNNERS and (reads_pipe or script == SUBSTITUTION)
        if downloaded and runs_input:
            yield "runs downloaded or encoded text as a program"
        downloaded = downloaded or command.program in _DOWNLOADERS
        if command.program.startswith(_FORMATTERS):
            yield _DEVICE
        for why, triggers in _TRIGGERS.items():
            if any(matches(trigger, command) for trigger in triggers):
                yield why


@lru_cache(64)  # a start tries each lesson in several sizes
def risks_in(*texts: str) -> tuple[str, ...]:
    """What the risky commands in this Markdown do. Finding none proves nothing."""
    commands = dict.fromkeys(each for text in texts for each in _commands(text[:_MOST_READ]))
    return tuple(dict.fromkeys(why for command in commands for why in reasons(command)))


def risk_warning(risks: Sequence[str]) -> str:
    return f"Holds a risky command: {'; '.join(risks)}." if risks else ""


def _commands(markdown: str) -> Iterator[str]:
    fence = ""
    for line in re.split(r"(?<![\\|])\n", markdown):
        text = line.lstrip(" \t>").removeprefix("$ ")
        opening = text if fence else text.lstrip("0123456789.)-+*> ")  # it may open a list item
        marks = opening.startswith(("```", "~~~")) and re.match("`{3,}+(?!.*`)|~{3,}", opening)
        if marks and marks[0].startswith(fence):
            fence = "" if fence else marks[0]
        elif fence:
            yield text
        else:
            if line.startswith(("    ", "\t")) or "\n" not in markdown:  # a block, or a bare fix
                yield text
            # The pieces are prose, backticks and code, in turn.
            pieces = re.split(_CODE_SPAN, text) if "`" in text else [text]
            yield from (span.strip().removeprefix("$ ") for span in pieces[2::3])
            yield from commands_in_prose("".join(pieces[::3]))
