"""The index under change, damage, crashes and company."""

import gc
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lessonbook.files import locked
from lessonbook.search.index import cache
from lessonbook.search.index.snapshot import open_snapshot
from lessonbook.search.results import Filters
from lessonbook.search.signals import Comparer
from tests.search.corpora import LESSONS, LOCKED, fill, ids, searcher_of, write


def start(folder, code, wrapper=()):
    prelude = (
        f"import os, sys; sys.path.insert(0, {str(Path(__file__).parents[2])!r})\n"
        "from pathlib import Path; from tests.search.corpora import *\n"
        f"folder = Path({str(folder)!r})\n"
    )
    command = [*wrapper, sys.executable, "-c", prelude + code]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def test_a_long_lived_catalog_follows_changes_and_reads_only_those(root, tmp_path):
    steps = []
    searcher = searcher_of(tmp_path, lambda done, total: steps.append((done, total)))
    fill(root)
    assert ids(searcher.search(LOCKED)) == ["sqlite/locked"]
    (root / "lessons/sqlite/locked.md").unlink()
    write(root, "net/port", "Now about zeppelins")
    assert ids(searcher.search(LOCKED)) == []
    assert ids(searcher.search("zeppelin")) == ["net/port"]
    assert ids(searcher.search("EADDRINUSE")) == []
    assert steps == [(3, 3), (1, 1)]


def test_ten_processes_share_a_cold_start_while_a_lesson_is_added(root, tmp_path, searcher):
    fill(root)
    code = "print(ids(searcher_of(folder).search(LOCKED)))"
    searches = [start(tmp_path, code) for _ in range(10)]
    write(root, "new", "Zeppelins")
    searcher.refresh()
    assert [each.communicate()[0] for each in searches] == ["['sqlite/locked']\n"] * 10
    assert len(searcher.records()) == 4


def test_threads_share_a_catalog(root, searcher):
    fill(root)

    def work(number):
        write(root, f"extra-{number}", "Zeppelins")
        return ids(searcher.search(LOCKED))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8))) == [["sqlite/locked"]] * 8
    assert len(searcher.records()) == 11


@pytest.mark.parametrize("has_index", [False, True])
def test_a_killed_build_leaves_nothing_half_done(root, tmp_path, searcher, has_index):
    fill(root)
    if has_index:
        searcher.refresh()
    for number in range(300):
        write(root, f"many/{number}", f"Lesson {number}")
    killed = start(tmp_path, "searcher_of(folder, lambda *_: os.kill(os.getpid(), 9)).refresh()")
    killed.communicate()
    assert killed.returncode == -signal.SIGKILL
    assert len(searcher_of(tmp_path).records()) == 303


DAMAGE = {
    "deleted": lambda path: path.unlink(),
    "emptied": lambda path: path.write_bytes(b""),
    "halved": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "zeroed": lambda path: path.write_bytes(bytes(60) + path.read_bytes()[60:]),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("files", ["meta.json", ".managed.json", "*.idx", "*.term", "*.store"])
def test_a_damaged_index_is_rebuilt(root, tmp_path, files, damage):
    fill(root)
    searcher = searcher_of(tmp_path)
    before = searcher.search(LOCKED).result
    time.sleep(0.1)  # tantivy reads a new index once more in a thread, and file times are coarse
    paths = list((tmp_path / "cache/index").glob(files))
    assert paths
    for path in paths:
        DAMAGE[damage](path)
    assert searcher_of(tmp_path).search(LOCKED).result == before
    assert searcher.search(LOCKED).result == before


def test_a_cache_deleted_under_a_live_catalog_is_rebuilt(root, tmp_path, searcher):
    fill(root)
    searcher.refresh()
    (tmp_path / "cache").rename(tmp_path / "gone")
    write(root, "new", "Zeppelins")
    assert len(searcher.records()) == 4


def test_an_index_of_another_format_is_rebuilt(root, tmp_path):
    fill(root)
    code = "import lessonbook.search.index.snapshot as x\n"
    other = start(tmp_path, code + "x.FORMAT = 'old'; searcher_of(folder).refresh()")
    other.communicate()
    assert other.returncode == 0
    assert open_snapshot(tmp_path / "cache/index") is None
    assert ids(searcher_of(tmp_path).search(LOCKED)) == ["sqlite/locked"]


def test_a_reader_answers_beside_a_busy_writer_but_not_with_what_was_retracted(
    root, tmp_path, searcher, monkeypatch
):
    monkeypatch.setattr(cache, "BRIEF_WAIT_SECONDS", 0.05)
    fill(root)
    searcher.refresh()
    write(root, "sqlite/locked", *LESSONS["sqlite/locked"], status="retracted")
    (root / "lessons/git/identity.md").unlink()
    with locked(tmp_path / "cache/index.lock"):
        found = searcher.search("EADDRINUSE")
        assert ids(found) == ["net/port"]
        assert "updating the index" in found.warnings[0]
        assert ids(searcher.search(LOCKED)) == []
        assert [entry.hidden for entry in searcher.find("locked")] == [True]
        assert searcher.find("identity") == []
    assert searcher.search("EADDRINUSE").warnings == ()


def test_an_unwritable_cache_gives_way_to_a_private_temporary_one(root, tmp_path, monkeypatch):
    fill(root)
    (tmp_path / "cache").write_text("a file, since root may write in any folder")
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    searcher = searcher_of(tmp_path)
    assert ids(searcher.search(LOCKED)) == ["sqlite/locked"]
    assert [folder.stat().st_mode & 0o777 for folder in scratch.iterdir()] == [0o700]
    del searcher
    gc.collect()
    assert list(scratch.iterdir()) == []


def test_a_search_of_a_current_index_imports_nothing_heavy(root, tmp_path, searcher):
    fill(root)
    searcher.refresh()
    output = start(
        tmp_path, "searcher_of(folder).search(LOCKED); print(*sys.modules)"
    ).communicate()
    loaded = set(output[0].split())
    assert "tantivy" in loaded
    assert not loaded & {"numpy", "yaml", "filelock", "git", "tempfile", "rank_bm25", "rich"}


@pytest.mark.parametrize("has_index", [False, True])
def test_a_full_disk_gives_way_to_a_temporary_index(root, tmp_path, has_index):
    fill(root)
    (cache := tmp_path / "cache").mkdir()
    script = 'mount -t tmpfs -o size=256k tmpfs "$0" && exec "$@"'
    on_small_disk = ["unshare", "-rm", "sh", "-c", script, str(cache)]
    if not shutil.which("unshare") or subprocess.run([*on_small_disk, "true"]).returncode:
        pytest.skip("needs a mount namespace")
    code = (
        f"{has_index} and searcher_of(folder).refresh()\n"
        "open(folder / 'cache/filler', 'wb', buffering=0).write(bytes(300_000))\n"
        "write(folder / 'reviewed', 'new', 'Zeppelins')\n"
        "searcher = searcher_of(folder)\n"
        "print(ids(searcher.search('zeppelin')), searcher._cache.folder == folder / 'cache')"
    )
    assert start(tmp_path, code, on_small_disk).communicate()[0] == "['new'] False\n"


def test_an_error_that_is_no_damage_rebuilds_nothing(root, tmp_path, searcher, monkeypatch):
    fill(root)
    searcher.refresh()
    committed = (tmp_path / "cache/index/meta.json").stat().st_mtime_ns
    assert searcher.search(LOCKED, filters=Filters(domain="caf\udce9")).verdict == "none"
    monkeypatch.setattr(Comparer, "compare", lambda *_: int("a bug in ranking"))
    with pytest.raises(ValueError, match="a bug in ranking"):
        searcher.search(LOCKED)
    assert (tmp_path / "cache/index/meta.json").stat().st_mtime_ns == committed
