"""Whether a command has failed. Most have not, so this loads little to say so."""

from collections.abc import Callable

_OUTPUT_READ = 30_000


def has_failed(exit_code: int | None, failed: bool) -> bool | None:
    """None where the host does not say."""
    return failed if failed or exit_code is not None else None


def could_have_failed(command: str, failed: bool | None) -> bool:
    """Whether the exit code says so, or may have been lost, as it is behind a pipe."""
    if failed or _is_plain_success(command, failed):
        return bool(failed)
    from lessonbook.shell.triggers import may_hide_failure, only_reads

    return not only_reads(command) if failed is None else may_hide_failure(command)


def looks_failed(
    command: str, output: str, failed: bool | None, is_known: Callable[[list[str]], bool]
) -> bool:
    """Whether it could have failed, and its output reads so. The cheap tests come first.

    `is_known` says whether some words and pairs of words may be part of a lesson's error.
    """
    if failed or _is_plain_success(command, failed) or not output.strip():
        return bool(failed)
    from lessonbook.failures.lines import read_lines, shows_failure, word_pairs

    end = output[-_OUTPUT_READ:]
    shows_error = any(shows_failure(line.text, line.score) for line in read_lines(end))
    return (shows_error or is_known(word_pairs(end))) and could_have_failed(command, failed)


def _is_plain_success(command: str, failed: bool | None) -> bool:
    return failed is False and not any(separator in command for separator in "|;\n")
