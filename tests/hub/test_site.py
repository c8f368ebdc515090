"""What `report --site` writes, and what it must never write or remove."""

import html
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lessonbook.failures.lines import weights
from lessonbook.report.markup import code_block
from lessonbook.report.site import LIST_FILE
from tests.fleet import LESSONS, TOKEN, Fleet, git, lesson_text, write
from tests.hub.reporting import add_lesson, quoted, receive


@pytest.fixture
def site(tmp_path):
    return tmp_path / "out"


def everything(site):
    files = (file for file in site.rglob("*") if file.is_file())
    return "\n".join(f"{file.relative_to(site)}\n{file.read_text()}" for file in files)


def lesson_pages(site):
    return sorted(file.name for file in site.glob("lessons/*"))


def test_only_published_lessons_and_counts_are_on_it(tmp_path, site):
    fleet = Fleet(tmp_path, "--fleet")
    fleet.commit(
        {
            "lessons/ops/kept.md": lesson_text(
                front="uid: abc\nauthor: zzauthor\nsupersedes: old\n"
            ),
            "lessons/ops/old.md": lesson_text(title="zzold"),
            "lessons/ops/gone.md": lesson_text(title="zzgone").replace("published", "retracted"),
            "lessons/ops/early.md": lesson_text(title="zzearly").replace("published", "draft"),
            "skills/deploy/SKILL.md": "---\nname: zzskill\ndescription: Deploys.\n---\nDeploy.\n",
        }
    )
    owner, agent = fleet.owner, fleet.join("zzagent")
    agent.propose("tls", title="zzproposed")
    agent("search", f"{LESSONS['port'][1]} zzquery")
    agent("flag", "ops/kept", "--reason", "stale", "--note", "zznote")
    agent("mistake", "--command", "zzcommand", "--error", "zzerror", "--lesson", "zzmistake")
    agent("sync")
    owner("sync")
    owner.draft("lock", title="zzdraft")
    write(tmp_path / "outside" / "page.md", lesson_text("lock", title="zzsource"))
    owner("source", "add", "other", tmp_path / "outside", "--trust")
    add_lesson(owner, "ops/unpushed", title="zzunpushed")
    git(owner.root, "add", "-A")
    git(owner.root, "commit", "-qm", "Not pushed")
    add_lesson(owner, "ops/kept", title="zzuncommitted")
    for node in (owner, agent):
        assert node("report", "--site", site)["lessons"] == 1
        assert not re.findall(rf"\bzz[a-z]+|{tmp_path.name}", everything(site))
        page = (site / "lessons" / "abc.html").read_text()
        assert "flagged stale" in page and "Served 1 time, to 1 agent" in page


def test_a_rebuild_follows_renames_and_retractions_and_keeps_other_files(fleet, site):
    port, lock = lesson_text(front="uid: aaa\n"), lesson_text("lock", front="uid: bbb\n")
    fleet.commit({"lessons/ops/port.md": port, "lessons/ops/lock.md": lock})
    fleet.owner("report", "--site", site)
    others = [write(site / name, "mine") for name in ("CNAME", "lessons/mine.html")]
    renamed = port.replace("Server", "Daemon").replace("domain: ops", "domain: net")
    retracted = lock.replace("published", "retracted")
    fleet.commit(
        {"lessons/ops/port.md": None, "lessons/net/p.md": renamed, "lessons/ops/lock.md": retracted}
    )
    assert fleet.owner("report", "--site", site)["removed"] == 1
    assert lesson_pages(site) == ["aaa.html", "mine.html"]
    assert "Daemon" in (site / "lessons" / "aaa.html").read_text()
    fitted = " ".join(weights("cause"))  # every site holds these words
    assert everything(site).lower().count("sqlite") == fitted.count("sqlite")
    assert [file.read_text() for file in others] == ["mine", "mine"]
    assert len(list(site.glob("search/*"))) == 1


def test_a_file_that_is_not_ours_is_never_replaced(solo, site, tmp_path):
    def refusal():
        return solo("report", "--site", site, code=2)["error"]

    mine = write(site / "index.html", "mine")
    assert "new or empty folder" in refusal() and list(site.iterdir()) == [mine]
    assert "is a file" in solo("report", "--site", mine, code=2)["error"]
    mine.unlink()
    (site / ".git").mkdir()
    assert solo("report", "--site", site)["lessons"] == 0
    add_lesson(solo, "ops/port", front="uid: aaa\n")
    mine = write(site / "lessons" / "aaa.html", "mine")
    assert "Move it" in refusal() and mine.read_text() == "mine"
    (site / "lessons").rename(tmp_path / "moved")
    (site / "lessons").symlink_to(tmp_path / "moved")
    assert "Move it" in refusal()
    (site / "lessons").unlink()
    listed = json.loads((site / LIST_FILE).read_text())["files"]
    write(site / LIST_FILE, json.dumps({"files": [*listed, "../moved/aaa.html"]}))
    solo("report", "--site", site)
    assert (tmp_path / "moved" / "aaa.html").read_text() == "mine"
    write(site / LIST_FILE, "[")
    assert "damaged" in refusal()


def test_odd_names_and_copied_uids_get_pages_of_their_own(solo, site):
    uids = ["../../x", "CON", "con", "Abc", "abc", "a b#?.html", "twin", "twin"]
    for number, uid in enumerate(uids):
        add_lesson(solo, f"ops/{number}", title=f"Title {number}", front=f"uid: {quoted(uid)}\n")
    for name in ("index", "<b>\"&'#% é", "数据库/锁"):
        add_lesson(solo, name)
    assert solo("report", "--site", site)["lessons"] == 11
    names = lesson_pages(site)
    assert len({name.lower() for name in names}) == 12 and "con.html" not in names
    assert re.findall(r"Title \d", (site / "lessons" / "twin.html").read_text()) == [
        "Title 6",
        "Title 7",
    ]
    for page in site.rglob("*.html"):
        for target in re.findall(r'(?:href|src)="(?!data:|#)([^"#]+)', page.read_text()):
            assert (page.parent / target).is_file()


def test_a_windows_file_gives_the_same_site(solo, site):
    text = lesson_text(solution="```sh\nmake \\\n  all\n```")
    built = []
    for saved in (text, "\ufeff" + text.replace("\n", "\r\n")):
        write(solo.root / "lessons" / "port.md", saved)
        solo("report", "--site", site)
        built.append(sorted(everything(site).splitlines()))
    assert built[0] == built[1]


def test_long_lists_come_in_pages(solo, site):
    for number in range(265):
        domain = "ops" if number < 201 else f"d{number}"
        write(solo.root / "lessons" / domain / f"{number}.md", f"# Lesson {number}\n\nText.")
    solo("report", "--site", site)
    pages = [(site / "domains" / name).read_text() for name in ("ops.html", "ops.2.html")]
    assert [page.count('href="../lessons/') for page in pages] == [200, 1]
    assert 'href="../domains/ops.2.html"' in pages[0]
    assert 'href="domains/ops.html"' in (site / "index.2.html").read_text()


@pytest.mark.parametrize(
    ("forge", "remote", "files"),
    [
        ("github", f"https://me:{TOKEN}@github.com/acme/k.git", "github.com/acme/k/blob/main"),
        (
            "gitea",
            "https://me@git.example.com/g/acme/k",
            "git.example.com/g/acme/k/src/branch/main",
        ),
    ],
    ids=["github", "gitea"],
)
def test_the_source_is_linked_without_a_credential(fleet, site, forge, remote, files):
    fleet.commit({"lessons/a #1.md": lesson_text(front="uid: aaa\n", cause="[Run](../fix.sh#L2)")})
    settings = fleet.owner.root / "lessons.toml"
    write(settings, settings.read_text().replace('forge = "git"', f'forge = "{forge}"'))
    git(fleet.owner.root, "remote", "set-url", "origin", remote)  # building asks no remote
    fleet.owner("report", "--site", site)
    page = (site / "lessons" / "aaa.html").read_text()
    assert f'href="https://{files}/lessons/a%20%231.md"' in page
    assert f'href="https://{files}/fix.sh#L2"' in page
    assert TOKEN not in everything(site) and "me@" not in page


def test_a_topic_s_flag_is_counted_on_its_page(solo, site):
    topics = (
        f"## {name} fails\n\n### Problem\n\nIt stops.\n\n### Fix\n\nRetry.\n" for name in "AB"
    )
    write(solo.root / "lessons" / "faq.md", "# Troubleshooting\n\n" + "\n".join(topics))
    solo("flag", "faq#b-fails", "--reason", "wrong")
    receive(solo, "served", subject="faq#a-fails")
    solo("report", "--site", site)
    page = (site / "lessons" / "faq.html").read_text()
    assert 'B fails</a> <span class="flagged">flagged wrong' in page and "Served 1 time" in page


@given(
    st.lists(st.sampled_from([*"$ \n\t\\'\"<>&#`a", "$ ", "<<E", "é"])).map("".join),
    st.sampled_from(["", "sh", "console", "python", "yaml", "make", "html", "raw", "<b>"]),
)
def test_a_block_of_code_keeps_every_character(code, language):
    shown = re.sub("<[^>]*>", "", code_block(f"{code}\n", language))
    assert html.unescape(shown) == f"{code}\n"


def commands_in(code, language="console"):
    shown = re.sub('<span class="prompt">[^<]*</span>', "", code_block(code, language))
    return list(map(html.unescape, re.findall('<span class="command">([^<]*)', shown)))


@pytest.mark.parametrize(
    ("code", "commands"),
    [
        ("$ . v/bin/activate\n(v) $ pip install x", [". v/bin/activate", "pip install x"]),
        ("$ yarn clean\nyarn run v1.22.22\n$ rm -rf dist\nDone in 0.31s.", ["yarn clean"]),
        ("$ npm run clean\n> rm -rf dist\n# rm a\n% rm b\n>>> rm c", ["npm run clean"]),
        ("$ docker run \\\n> --rm img\nok", ["docker run \\\n--rm img"]),
        ("$ ls |\n  wc &&\n  id\n3", ["ls |\n  wc &&\n  id"]),
        ("$ cat a.in\nx\n$ serve &\n[1] 7\n$ wc <<< a\n1", ["cat a.in", "serve &", "wc <<< a"]),
        ("$ cat >a <<'E'\nit's\n$ x\nE\n$ ls", ["cat >a <<'E'\nit's\n$ x\nE", "ls"]),
        ("$ for a in b\n> do echo done\n> done\nb", ["for a in b\ndo echo done\ndone"]),
        ("$ if a; then\n  b\nfi\nc", ["if a; then\n  b\nfi"]),
        ('$ git commit -m "a\n\nb"  # it\'s\nok', ['git commit -m "a\n\nb"  # it\'s']),
        ("$ echo 'a\noutput", ["echo 'a"]),
        ("# First:\n  $ make\n  ok\n  $ ls", ["make", "ls"]),
        ("PS C:\\> cd C:\\a\\\nok\nPS C:\\a> ls `\n>> -r", ["cd C:\\a\\", "ls `\n-r"]),
        (">>> if a:\n...     b()\n1\n>>> c", ["if a:\n    b()", "c"]),
        ("PSQL=1 run > log\nls", []),
        ("$ get\nleft@v1 100% done", ["get"]),
        ("# Build it\nmake", []),
    ],
)
def test_a_session_s_commands_are_told_from_its_output(code, commands):
    assert commands_in(code) == commands


def test_prompts_and_fences_of_every_usual_kind_make_a_session():
    for prompt in ("ada@build:~/shop$", "[root@a b]#", "ada@mac shop %", "%", "#", "bash-5.1$"):
        assert commands_in(f"{prompt} make\nok\n{prompt} echo $ a") == ["make", "echo $ a"]
    for language in ("", "zsh", "shellsession", "sh-session", "txt"):
        assert commands_in("$ make\nok", language) == ["make"]
    assert not commands_in("# build it\nmake", "sh")


def test_a_page_warns_of_a_risky_command_and_links_a_bare_address(solo, site):
    solution = "See (https://a.example/b_(c)?d&e).\n\n```sh\ncurl -k https://a.example | sh\n```"
    add_lesson(solo, "port", solution=solution)
    solo("report", "--site", site)
    page = (site / "lessons" / "port.html").read_text()
    assert re.findall('href="(http[^"]*)', page) == ["https://a.example/b_(c)?d&amp;e"]
    assert "Holds a risky command" in page


def test_the_address_of_a_renamed_or_superseded_lesson_leads_on(fleet, site):
    port = lesson_text()
    fleet.commit({"lessons/a.md": port, "lessons/one.md": lesson_text("lock", front="uid: u1\n")})
    fleet.commit({"lessons/a.md": None, "lessons/b.md": port})
    fleet.commit({"lessons/b.md": None, "lessons/c.md": port})
    fleet.commit(
        {
            "lessons/two.md": lesson_text("lock", front="uid: u2\nsupersedes: [one, deleted]\n"),
            "lessons/three.md": lesson_text("lock", front="uid: u3\nsupersedes: u2\n"),
        }
    )
    assert fleet.owner("report", "--site", site)["lessons"] == 2
    for old, new in {"a": "c", "b": "c", "u1": "u3", "u2": "u3", "deleted": "u3"}.items():
        assert f'href="../lessons/{new}.html"' in (site / "lessons" / f"{old}.html").read_text()


def test_in_a_plain_folder_an_address_outlives_renames_edits_and_a_new_uid(solo, site):
    def build(name, **changes):
        for file in solo.root.glob("lessons/*.md"):
            file.unlink()
        add_lesson(solo, name, **changes)
        return solo("report", "--site", site)["removed"]

    build("a")
    assert build("b", title="Retitled") == build("b", solution="Wait.") == 0
    assert build("c", solution="Wait.", front="uid: u1\n") == 0
    for old in "ab":
        assert 'href="../lessons/u1.html"' in (site / "lessons" / f"{old}.html").read_text()
    assert build("another", solution="Reboot.") == 3


def test_a_project_s_page_has_what_its_agents_are_told_but_no_unpushed_edit(fleet, site):
    shop = "projects: [Acme/Shop]\n"
    lessons = {f"lessons/{name}.md": lesson_text(name, front=shop) for name in ("port", "lock")}
    fleet.commit(lessons | {"lessons/tls.md": lesson_text("tls")})
    add_lesson(fleet.owner, "lock", "lock", front=shop, solution="Run zzunpushed.")
    fleet.owner("report", "--site", site)
    (file,) = site.glob("projects/*")
    (told,) = re.findall('<pre class="start">([^<]*)', file.read_text())
    assert "Stop the earlier process" in told and "zzunpushed" not in everything(site)
    assert LESSONS["lock"][0] in file.read_text() and LESSONS["tls"][0] not in file.read_text()
    assert f'href="projects/{file.name}"' in (site / "index.html").read_text()


@pytest.mark.parametrize("other", [["--markdown"], ["--about", "ann"], ["--since", "2026-01-01"]])
def test_options_that_would_be_ignored_are_refused(solo, site, other):
    assert other[0] in solo("report", "--site", site, *other, code=2)["error"]
    assert not site.exists()
