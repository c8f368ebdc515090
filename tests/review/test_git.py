"""The git package: that it alone runs git, and what it keeps from GitPython's own ways."""

import ast
import os
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import lessonbook
from lessonbook.errors import OfflineError
from lessonbook.git import objects
from lessonbook.git.runner import Git, GitError
from tests.fleet import LESSONS, Fleet, git, write

AUTHOR = objects.Person("author", "author@example.com")
ODD_NAMES = ["caf\udce9.md", "two\nlines.md", 'say "so".md', ":colon.md", "back\\slash.md"]


@pytest.fixture
def clone(tmp_path):
    git(tmp_path, "init", "-q", "-b", "main")
    return Git(tmp_path)


def commit(clone, files, *parents):
    return objects.write_commit(clone, files, "A change\n", AUTHOR, parents)


def runs_git(node):
    if isinstance(node, ast.Import):
        return any(alias.name.split(".")[0] == "git" for alias in node.names)
    if isinstance(node, ast.ImportFrom):
        private = node.module.startswith("lessonbook.git") and any(
            alias.name == "reach" or alias.name.startswith("_") for alias in node.names
        )
        return private or node.module.split(".")[0] == "git"
    if isinstance(node, ast.List):  # the arguments of a subprocess
        return bool(node.elts) and ast.unparse(node.elts[0]) == "'git'"
    if (
        isinstance(node, ast.Attribute)
        and node.attr in vars(Git)
        and callable(vars(Git)[node.attr])
        and node.attr not in ("in_repository", "in_corpus", "failure")  # these run nothing
    ):
        return "git" in ast.unparse(node.value).split(".")[-1].lower()
    return False


def test_only_the_git_package_runs_git():
    package = Path(lessonbook.__file__).parent
    places = {
        file.relative_to(package).as_posix()
        for file in package.rglob("*.py")
        if any(map(runs_git, ast.walk(ast.parse(file.read_text()))))
    }
    assert "git/objects.py" in places
    assert {place for place in places if not place.startswith("git/")} == set()


def test_odd_names_and_submodules_are_listed_and_read(clone):
    base = commit(clone, {"plain.md": b"plain"})
    files = {name: os.fsencode(name) for name in ODD_NAMES}
    tip = commit(clone, {**files, "module": objects.Blob(base, "160000")}, base)
    added = {change.path: change.new for change in objects.differences(clone, base, tip)}
    assert objects.tree(clone, tip) == added | objects.tree(clone, base)
    assert not added.pop("module").is_file
    contents = objects.read_blobs(clone, [blob.sha for blob in added.values()])
    assert dict(zip(added, contents, strict=True)) == files


def test_a_packed_ref_with_an_odd_name_hides_no_other(clone):
    tip = commit(clone, {"a": b"a"})
    for ref in ("refs/heads/main", "refs/lessons/journal/caf\udce9"):
        git(clone.folder, "update-ref", ref, tip)
    git(clone.folder, "pack-refs", "--all")
    assert objects.resolve(clone, "main") == tip


@pytest.mark.parametrize("name", ["GIT_DIR", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"])
def test_inherited_variables_do_not_reach_gitpython(clone, monkeypatch, name):
    base = commit(clone, {"a": b"a"})
    tip = commit(clone, {"b": b"b"}, base)
    monkeypatch.setenv(name, str(clone.folder / "elsewhere"))
    assert objects.read_file(clone, tip, "b") == b"b"
    assert objects.is_ancestor(clone, base, tip)
    assert not objects.is_ancestor(clone, tip, base)
    assert not objects.is_ancestor(clone, "1" * 40, tip)
    assert list(objects.read_commits(clone, [tip, "1" * 40])) == [tip]
    assert objects.read_commits(clone, ["1" * 40]) == {}


def test_threads_read_their_own_blobs_and_leave_no_process(clone, monkeypatch):
    files = {f"{number}.md": b"text %d" % number for number in range(40)}
    tip, started, start = commit(clone, files), [], Git._start

    def noting(self, *args):
        handle = start(self, *args)
        started.append((handle, handle.proc))  # kept, so that no finaliser does the work
        return handle

    monkeypatch.setattr(Git, "_start", noting)
    with ThreadPoolExecutor(4) as pool:
        read = list(pool.map(lambda path: objects.read_file(clone, tip, path), files))
    assert read == list(files.values())
    assert all(process.poll() is not None for _, process in started)
    assert all(t.finished.is_set() for t in threading.enumerate() if type(t) is threading.Timer)


@pytest.mark.parametrize(
    ("fault", "error"),
    [("sleep 60", OfflineError), ("read id; echo $id blob 5; printf wh", GitError)],
)
def test_a_stream_that_hangs_or_breaks_off_is_an_error(clone, monkeypatch, fault, error):
    tip = commit(clone, {"a": b"whole"})
    faulty = f'if [ "$4" = --batch ]; then {fault}; exit; fi'
    script = f'#!/bin/sh\n{faulty}\nexec {shutil.which("git")} "$@"\n'
    write(clone.folder / "bin" / "git", script).chmod(0o755)
    monkeypatch.setenv("PATH", f"{clone.folder / 'bin'}:{os.environ['PATH']}")
    monkeypatch.setenv("LESSONS_GIT_TIMEOUT", "2")
    began = time.monotonic()
    with pytest.raises(error):
        objects.read_file(clone, tip, "a")
    assert time.monotonic() - began < 30


def test_a_corpus_with_sha256_ids_is_reviewed_and_searched(tmp_path):
    remote = tmp_path / "remote.git"
    git(tmp_path, "init", "-q", "--object-format=sha256", "--bare", remote)
    git(tmp_path, "init", "-q", "--object-format=sha256", "-b", "main", "owner")
    fleet = Fleet(tmp_path, url=str(remote))
    agent = fleet.join("agent")
    agent.propose()
    (proposal,) = fleet.owner("review", "list")["proposals"]
    assert len(proposal["commit"]) == 64
    fleet.owner("review", "approve", proposal["id"], "--yes")
    agent("sync")
    assert agent.hits(LESSONS["port"][1])[0]["reviewed"]
