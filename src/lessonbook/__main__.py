"""The `lessons` program."""

import sys


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"] and "--help" not in arguments:
        _hook(arguments[1:])
    else:
        from lessonbook.cli import run

        sys.exit(run(arguments))


def _hook(arguments: list[str]) -> None:
    """A host waits for this on every command, and any exit code but 0 may block the command."""
    import os

    try:
        from lessonbook.hosts.hook import run_hook

        sys.stdout.buffer.write(
            run_hook(arguments, sys.stdin.buffer.read()).encode(errors="replace")
        )
        sys.stdout.flush()
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()
