"""The `lessons` program."""

import gc
import sys


def main() -> None:
    gc.disable()  # collecting while modules load finds nothing, and costs a tenth of a search
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"] and "--help" not in arguments:
        _hook(arguments[1:])
    from lessonbook.cli import run

    gc.freeze()
    gc.enable()
    code = run(arguments)
    gc.freeze()
    sys.exit(code)


def _hook(arguments: list[str]) -> None:
    """A host waits for this on every command, and any exit code but 0 may block the command."""
    import atexit
    import os

    try:
        from lessonbook.hosts.hook import run_hook

        reply = run_hook(arguments, sys.stdin.buffer.read())
        sys.stdout.buffer.write(reply.encode(errors="replace"))
        sys.stdout.flush()
        atexit._run_exitfuncs()  # removes a temporary index
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()
