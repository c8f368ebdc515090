"""Where a lesson applies, and what it cites, as read from a project's files."""

import pytest

from lessonbook.project import Project, project_in
from lessonbook.records.checkout import cites_of, gone
from lessonbook.records.lint import lint
from lessonbook.records.parser import parse_text
from lessonbook.records.secrets import Gate
from lessonbook.search.results import applies
from tests.fleet import git, lesson_text, write
from tests.hooks import checkout

LOCKS = {
    "uv.lock": 'name = "x-left-pad"\nversion = "9"\nname = "left-pad"\nversion = "1.4.2"',
    "Cargo.lock": '[[package]]\r\nname = "left_pad"\r\nversion = "1.4.2"\r\n',
    "requirements.txt": "\ufeffLeft_Pad[fast]==1.4.2 \\\r\nleft-pad-two==9\r\n",
    "Pipfile.lock": '{"default": {"left-pad": {"hashes": ["a"], "version": "==1.4.2"}}}',
    "package-lock.json": '{"node_modules/@types/left-pad": {"version": "9"},\n'
    '"node_modules/left-pad": {\n  "version": "1.4.2"}}',
    "yarn.lock": '"left-pad@npm:^1.0.0, left-pad@npm:^1.2":\n  version: 1.4.2\n',
    "pnpm-lock.yaml": "packages:\n  '@types/left-pad@9.0.0':\n  left-pad@1.4.2:\n",
    "bun.lock": '{"packages": {"left-pad": ["left-pad@1.4.2", ""]}}',
    "go.mod": "module shop\nrequire (\n\tleft-pad v1.4.2 // indirect\n)\n",
}
FILES = {
    "Makefile": ".PHONY: deploy\nMODE := fast\ndeploy seed: build\n\techo\n",
    "justfile": "migrate env='dev':\n  echo\n",
    "web/package.json": '{"scripts": {"build:css": "sass"}}',
    "scripts/setup.sh": "case $1 in --with-db) ;; esac\n",
    "app.toml": "pool_size = 4\n",
}


@pytest.fixture
def shop(tmp_path):
    return checkout(tmp_path / "shop", "https://example.com/acme/shop.git")


def lesson(front, **changes):
    return parse_text(lesson_text(front=f"{front}\n", **changes), "a")


def answer(when, folder):
    return applies(lesson(f"when: {when}"), project_in(folder)).answer


@pytest.mark.parametrize("name", LOCKS)
def test_versions_come_from_the_lock_file(shop, name):
    assert answer("{versions: {left-pad: '<2'}}", shop) == "unknown"
    write(shop / name, LOCKS[name])
    for expected, bounds in {
        "yes": ["<2", ">=1.4.2, <1.10", "1.4", ">1.4", "!=1.5", "==1.4.*"],
        "no": [">=2", "<1.4.2", "1.40", "!=1", ">1 <1.4"],
        "unknown": ["^1", "latest"],
    }.items():
        assert {answer(f"{{versions: {{left-pad: '{b}'}}}}", shop) for b in bounds} == {expected}


def test_the_nearest_lock_counts_and_versions_on_both_sides_are_unknown(shop):
    write(shop / "requirements.txt", "numpy==1.26\nnumpy==2.1\n")
    write(shop / "old/requirements.txt", "numpy==1.20\n")
    when = "{versions: {numpy: '<2'}}"
    assert (answer(when, shop), answer(when, shop / "old")) == ("unknown", "yes")


def test_git_files_are_found_from_a_worktree(shop, tmp_path):
    git(shop, "-c", "user.name=a", "-c", "user.email=a@b", "commit", "--allow-empty", "-m", "a")
    git(shop, "worktree", "add", tmp_path / "other")
    assert answer("{files: [.git/shallow]}", tmp_path / "other") == "no"
    write(shop / ".git/shallow", "")
    write(shop / ".git/MERGE_HEAD", "")
    assert answer("{files: [.git/shallow]}", tmp_path / "other") == "yes"
    assert answer("{files: [.git/MERGE_HEAD]}", tmp_path / "other") == "no"


@pytest.mark.parametrize("name", ["there", "missing"])
def test_nothing_outside_the_project_shows(shop, tmp_path, name):
    write(tmp_path / "there", "")
    (shop / "link").symlink_to(tmp_path)
    for path in (tmp_path / name, f"../{name}", f"link/{name}", f".git/../../{name}"):
        assert answer(f"{{files: ['{path}']}}", shop) == "unknown"
        assert gone(lesson(f"projects: [acme/shop]\ncites: ['{path}']"), project_in(shop)) == []


@pytest.mark.parametrize(
    "front",
    ["when: after a deploy", "when: [a]", "when: {versions: [a]}", "cites: [Doe 2020, 'http://a']"],
)
def test_the_same_keys_in_another_shape_only_get_a_warning(shop, front):
    record = lesson(f"projects: [acme/shop]\n{front}")
    assert (applies(record, project_in(shop)).answer, record.cites) == ("yes", ())
    text = lesson_text(front=f"errors: [it broke]\n{front}\n")
    assert [each.level for each in lint(text.encode(), "a.md", "lesson", Gate())] == ["warning"]


@pytest.mark.parametrize(
    ("fix", "cite", "part"),
    [
        ("Run make deploy, to make sure.", "Makefile#deploy", "deploy "),
        ("Run `make -j 4 MODE=slow absent seed`.", "Makefile#seed", "seed"),
        ("Run `just migrate prod`.", "justfile#migrate", "migrate"),
        ("```sh\ncd web\nnpm run build:css\n```", "web/package.json#build:css", "build:css"),
        ("Run `./scripts/setup.sh --with-db -q`.", "scripts/setup.sh#--with-db", "with-db"),
        ("Raise `pool_size` in app.toml, not in `.env`.", "app.toml#pool_size", "pool_size"),
    ],
)
def test_a_cite_goes_with_its_part_or_its_file_and_not_with_an_edit(shop, fix, cite, part):
    for name, text in FILES.items():
        write(shop / name, text)
    project, path = project_in(shop), cite.partition("#")[0]
    assert cites_of(fix, project, FILES) == [cite]
    record = lesson(f"projects: [acme/shop]\ncites: ['{cite}']", solution=fix)
    write(shop / path, f"\ufeff\n{FILES[path]}".replace("echo", "true").replace("\n", "\r\n"))
    assert gone(record, project) == []
    write(shop / path, FILES[path].replace(part, "other "))
    assert gone(record, project) == [cite]
    (shop / path).unlink()
    assert gone(record, project) == [path]
    assert gone(record, Project("acme/blog", True, (shop,))) == []
    write(shop / ".git/info/sparse-checkout", "/docs\n")
    assert gone(record, project) == []


@pytest.mark.parametrize("cite", ["Makefile", "Makefile#old"])
def test_a_target_is_taken_from_the_fix_and_may_move_to_an_included_file(shop, cite):
    record = lesson(f"projects: [acme/shop]\ncites: [{cite}]", solution="Run `make test-db`.")
    write(shop / "Makefile", "include Makefile $(PARTS)/*.mk\n")
    assert gone(record, project_in(shop)) == ["Makefile#test-db"]
    write(shop / "mk/tests.mk", "test-%:\n\techo\n")
    assert gone(record, project_in(shop)) == []


@pytest.mark.parametrize("locked", ["2.0rc1", "2.0.0-rc.1"])
def test_a_pre_release_comes_before_its_release(shop, locked):
    write(shop / "requirements.txt", f"zorp=={locked}\n")
    for expected, bounds in {
        "yes": ["<2", ">1.9", ">=2.0rc1", ">2.0b3, <2.0rc10", ">2.0.dev7", "==2.0rc1", "2.0"],
        "no": [">=2", ">=2.0.0", "<2.0-beta.2", "==2.0rc2"],
    }.items():
        assert {answer(f"{{versions: {{zorp: '{b}'}}}}", shop) for b in bounds} == {expected}


@pytest.mark.parametrize(
    ("fix", "cites"),
    [
        ("Run `npm run build:css`.", ["web/package.json#build:css"]),
        ("Run `make seed vet`.", ["go/Makefile#seed", "go/Makefile#vet"]),
        ("Run `make seed`.", ["Makefile#seed"]),
        ("Run `make fmt`.", ["c/Makefile#fmt", "go/Makefile#fmt"]),
        ("Run `tools/gen.sh`.", ["go/tools/gen.sh"]),
        ("Run `gen.sh`.", []),
    ],
)
def test_a_name_is_found_in_other_folders(shop, fix, cites):
    files = FILES | {"go/Makefile": "seed vet fmt:\n", "c/Makefile": "fmt:\n"}
    files |= {"go/tools/gen.sh": "", "c/gen.sh": "", "fixture/package.json": "{"}
    for name, text in files.items():
        write(shop / name, text)
    assert cites_of(fix, project_in(shop), files) == cites


def test_a_task_of_an_unnamed_folder_is_gone_when_all_have_lost_it(shop):
    front = "projects: [acme/shop]\ncites: [c/Makefile#fmt, go/Makefile#fmt]"
    unnamed, named = (lesson(front, solution=f) for f in ("`make fmt`", "`make -C go fmt`"))
    write(shop / "c/Makefile", "fmt:\n")
    assert (gone(unnamed, project_in(shop)), gone(named, project_in(shop))) == ([], ["go/Makefile"])
    write(shop / "c/Makefile", "format:\n")
    assert gone(unnamed, project_in(shop)) == ["c/Makefile#fmt", "go/Makefile"]
