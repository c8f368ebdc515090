"""The git package: that it alone runs git, how often, and that no answer is stale."""

import ast
import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

import lessonbook
from lessonbook.errors import OfflineError
from lessonbook.git import objects
from lessonbook.git.remote import RefUpdate, Remote
from lessonbook.git.runner import Git, GitError, remembering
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
def test_inherited_variables_do_not_reach_git(clone, monkeypatch, name):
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
    tip, started, start = commit(clone, files), [], subprocess.Popen

    def noting(words, **options):
        started.append(process := start(words, **options))  # kept, so no finaliser ends it
        return process

    monkeypatch.setattr(subprocess, "Popen", noting)
    with ThreadPoolExecutor(4) as pool:
        read = list(pool.map(lambda path: objects.read_file(clone, tip, path), files))
    assert read == list(files.values())
    assert all(process.returncode is not None for process in started)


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


def runs_of_git(node, folder, *command):
    """What a new process of ours starts, as a script in git's place sees it."""
    log = write(folder / "runs", "")
    script = f'#!/bin/sh\necho "$3" >> {log}\nexec {shutil.which("git")} "$@"\n'
    write(folder / "bin" / "git", script).chmod(0o755)
    watched = replace(
        node, variables=node.variables | {"PATH": f"{folder}/bin:{os.environ['PATH']}"}
    )
    process = watched.start(*command)
    assert process.communicate() and process.returncode == 0
    return log.read_text().split("\n")[:-1]


def test_an_idle_sync_and_an_approval_start_git_only_a_few_times(fleet, tmp_path):
    agent, maintainer = fleet.join("agent"), fleet.join("m", GIT_AUTHOR_EMAIL="owner@example.com")
    proposals = []
    for name in LESSONS:  # each starts from another commit, and none can be fast-forwarded
        proposals.append(agent.propose(name)["proposal"])
        fleet.commit({f"{name}.txt": name})
    first, second, _ = proposals
    maintainer("review", "request-changes", second, "--why", "Name the version.")
    agent("intake", "The build hangs.")
    for node in (agent, maintainer):
        node("sync")
        assert 0 < len(runs := runs_of_git(node, tmp_path, "sync")) <= 10, runs
    for node, proposal in ((maintainer, first), (fleet.owner, second)):
        runs = runs_of_git(node, tmp_path, "review", "approve", proposal, "--yes")
        assert "push" in runs and len(runs) <= 40, runs


def test_no_remembered_answer_outlives_a_fetch_a_push_or_a_moved_name(fleet):
    root = fleet.join("agent").root
    clone = Git(root, owned=True)
    remote, other = (Remote(Git(root), fleet.url, None, lambda commit: None) for _ in range(2))
    with remembering():
        base = remote.tip()
        tip = commit(clone, {"a": b"a"}, base)
        assert remote.refs("refs/heads/lessons/") == {}
        other.push([RefUpdate("refs/heads/lessons/x", tip)])
        assert remote.refs("refs/heads/lessons/") == {"x": tip}
        git(fleet.remote, "update-ref", "refs/heads/main", tip)
        git(fleet.remote, "update-ref", "-d", "refs/heads/lessons/x")
        remote.fetch()
        assert (remote.tip(), remote.refs("refs/heads/lessons/")) == (tip, {})
        assert (objects.resolve(clone, "HEAD"), objects.tree(clone, "HEAD", "a")) == (base, {})
        git(root, "update-ref", "HEAD", tip)  # as a user's own git may
        assert objects.resolve(clone, "HEAD") == tip and objects.tree(clone, "HEAD", "a")


def test_a_reader_goes_on_after_a_large_a_missing_and_a_damaged_object(clone):
    tip = commit(clone, {"large": b"x" * 300_000, "small": b"small", "damaged": b"damaged"})
    sha = objects.tree(clone, tip)["damaged"].sha
    (file := clone.folder / ".git" / "objects" / sha[:2] / sha[2:]).unlink()
    write(file, b"nonsense")
    names = [f"{tip}:{name}" for name in ("large", "small", "none", "two\nlines", "", "small")]
    with remembering():
        with pytest.raises(GitError):
            objects.read_file(clone, tip, "damaged")
        read = list(objects.read_blobs(clone, names, 9))
        assert read == [b" " * 10, b"small", None, None, None, b"small"]
        assert objects.read_file(clone, tip, "large") == b"x" * 300_000


def test_a_commit_in_another_encoding_is_read_as_git_shows_it(clone):
    message = write(clone.folder / "message", "Café\n\nAgent: Zoë\n".encode("latin-1"))
    git(clone.folder, "-c", "i18n.commitEncoding=latin1", "commit", "--allow-empty", "-qF", message)
    (found,) = objects.read_commits(clone, [git(clone.folder, "rev-parse", "HEAD")]).values()
    assert (found.subject, found.trailers("Agent")) == ("Café", ["Zoë"])
    assert str(found.author) == "owner <owner@example.com>"
    assert found.at == int(git(clone.folder, "log", "--format=%ct"))
