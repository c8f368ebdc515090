import pytest

from tests.fleet import git, lesson_text, write

PAGE = """# Troubleshooting

## The ledger is sealed

`zorp push` stops with `fatal: the quux ledger is sealed`.

### Solution

Run `zorp unseal`, and push again.

## The beacon is silent

`zorp ping` prints `error: no beacon answered on the mesh`.

### Solution

Restart the relay with `zorp relay restart`.
"""
SEALED = "fatal: the quux ledger is sealed"


def commit(folder, files):
    for path, text in files.items():
        write(folder / path, text)
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Change")
    git(folder, "push", "-q", "origin", "HEAD")


def repository(folder, files):
    """A work tree, with its bare origin beside it."""
    git(folder.parent, "init", "-qb", "main", "--bare", folder.with_suffix(".git"))
    git(folder.with_suffix(".git"), "config", "uploadpack.allowFilter", "true")
    git(folder.parent, "init", "-qb", "main", folder)
    git(folder, "remote", "add", "origin", folder.with_suffix(".git"))
    commit(folder, files)
    return folder


@pytest.fixture
def docs(tmp_path):
    files = {"docs/trouble.md": PAGE, "other/tls.md": lesson_text("tls"), "docs/big.bin": "x" * 99}
    return repository(tmp_path / "handbook", files)
