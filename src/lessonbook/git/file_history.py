"""The commits that made one file what it is, followed through moves."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from lessonbook.git.objects import Commit, blob_name, history_of, read_blobs, resolve
from lessonbook.git.runner import Git

Identity = Callable[[bytes], str]  # what a file calls itself wherever it lies; may be empty


class FileVersion(NamedTuple):
    commit: Commit
    path: str
    content: bytes


def file_versions(git: Git, tip: str, path: str, identity: Identity) -> Iterator[FileVersion]:
    """Newest first. `git log --follow` would take a similar file for an earlier version."""
    commits = history_of(git, tip, path)
    contents = list(read_blobs(git, [blob_name(git, each.sha, path) for each in commits]))
    for at, (commit, content) in enumerate(zip(commits, contents, strict=True)):
        if content is None:
            continue
        yield FileVersion(commit, path, content)
        is_added = not any(contents[at + 1 : at + 2])
        parent = resolve(git, f"{commit.sha}^") if is_added else None
        if parent and (old := _moved_from(git, parent, commit.sha, path, content, identity)):
            yield from file_versions(git, parent, old, identity)
            return


def is_cut_at(git: Git, commit: str) -> bool:
    """Whether this is a shallow clone that holds nothing before the commit."""
    is_shallow = git.text("rev-parse", "--is-shallow-repository") == "true"
    return is_shallow and not resolve(git, f"{commit}^")


def _moved_from(
    git: Git, parent: str, commit: str, path: str, content: bytes, identity: Identity
) -> str | None:
    """Of the files that a commit took away, the one with the same identity, or else git's guess."""
    listing = ("-r", "-z", "--name-status", "--find-renames", "--diff-filter=DR")
    fields = iter(git.names("diff-tree", *listing, parent, commit))
    moves = {
        git.in_corpus(next(fields)): None if status == "D" else git.in_corpus(next(fields))
        for status in fields
    }
    own = identity(content)
    guessed = [old for old, new in moves.items() if new == path]
    gone = [*guessed, *(old for old in moves if own and old.isprintable())]
    texts = read_blobs(git, [blob_name(git, parent, old) for old in gone])
    for old, text in zip(gone, texts, strict=True):
        other = identity(text) if text else ""
        if other == own or (old in guessed and not (own and other)):
            return old
    return None
