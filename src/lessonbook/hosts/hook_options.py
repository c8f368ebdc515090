"""The arguments of `lessons hook`, read by hand since typer is too slow to load."""

from typing import NamedTuple

from lessonbook.errors import LessonsError

_USAGE = "Use: lessons hook HOST [--repo CORPUS | --corpus URL] [--agent NAME] [--harvest DIR]..."
_NAMES = ("--repo", "--corpus", "--agent", "--command", "--harvest")


class HookOptions(NamedTuple):
    host: str
    repo: str | None
    corpus: str | None
    agent: str | None
    command: str | None
    harvest: list[str]


def hook_options(argv: list[str]) -> HookOptions:
    hosts: list[str] = []
    values: dict[str, list[str]] = {name: [] for name in _NAMES}
    words = iter(argv)
    for word in words:
        name, equals, value = word.partition("=")
        if name in values:
            values[name].append(value if equals else next(words, ""))
        elif word != "--json":
            hosts.append(word)
    if len(hosts) != 1 or not all(all(given) for given in values.values()):
        raise LessonsError(f"The arguments are not understood. {_USAGE}")
    repo, corpus, agent, command = (values[n][-1] if values[n] else None for n in _NAMES[:-1])
    return HookOptions(hosts[0], repo, corpus, agent, command, values["--harvest"])
