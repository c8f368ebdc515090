"""The site in a real Chromium: from a file, and from a server under a sub-path."""

import os
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from unittest import mock

import pytest
from playwright.sync_api import expect

from lessonbook.corpus.lanes import FolderReader
from lessonbook.corpus.local import LocalCorpus
from lessonbook.failures.reading import read_failure
from lessonbook.records.layout import STARTER
from lessonbook.search.analysis import terms
from lessonbook.search.query import Query
from lessonbook.search.results import Filters
from tests.fleet import Node, lesson_text, write
from tests.hub.browsing import browser, clipboard  # noqa: F401
from tests.hub.reporting import HOSTILE, quoted

pytestmark = pytest.mark.slow
ERROR = """\
$ sudo apt-get install -y jq
Reading package lists... 12%
\x1b[31mE: Could not get lock /var/lib/dpkg/lock-frontend. It is held by process 77 (apt)\x1b[0m
E: Unable to acquire the dpkg frontend lock (/var/lib/dpkg/lock-frontend), is another process \
using it?"""
SCRIPT = "cat > a.mk <<'E'\nall:\n\techo \"<b> & $$HOME\"  # it's\n\nE"
HEREDOC = "$ cat <<E\n> kept\n> E\nkept"
COMMANDS = f"""\
```sh
{SCRIPT}
```

```console
$ make -f a.mk \\
    all
some output
$ echo done
```

```console
{HEREDOC}
```

Or run ``$ echo `date`  -- "now"`` at once."""
FAQ = """\
# Troubleshooting

## Why does the gizmo hang?

It waits for a sprocket. See [the next](#why-is-the-flange-missing).

## Why is the flange missing?

The flange was never welded on.
"""
LINKS = (
    "[lock](../apt/apt-lock-held-527cc1.md#solution) "
    "[topic](<my faq.md#why-is-the-flange-missing>) "
    "[gone](gone.md) [local](file:///etc/hosts) ![chart](https://example.com/c.png)"
)
EXTRA = {
    "commands": lesson_text(front="uid: commands\n", title="Commands", solution=COMMANDS),
    "links": lesson_text(front="uid: links\n", title="Links", solution=LINKS),
    "my faq": FAQ,
    "bold": "# FAQ\n\n**Why is the widget stuck?**\n\nOil it.\n\n**Why no zither?**\n\nTune it.\n",
    "no-spare-part": "# Order it first\n\nThe shelf is empty.",
    "twin": lesson_text("lock"),
    "en/twin": lesson_text("lock", front="projects: [acme/shop]\n"),
    "zh": "# 构建失败\n\n构建时数据库被锁定了",
    "ru": "# Сборка\n\nБаза данных заблокирована",
    **{
        f"hostile-{number}": lesson_text(
            front=f"uid: hostile-{number}\nerrors: [{quoted(text)}]\nprojects: [{quoted(text)}]\n",
            title=quoted(f"xylophone {text}"),
            problem=text,
            cause=" ".join(f"c{number}x{n}" for n in range(30)),  # or search would show one copy
            solution=f'{text}\n\n```"><img src=x>\n{text}\n```\n\n| a |\n|--:|\n| {"W" * 300} |',
        ).replace("domain: ops", f"domain: {quoted(text)}")
        for number, text in enumerate(HOSTILE)
    },
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    shutil.copytree(STARTER, folder / "corpus" / "lessons")
    for name, text in EXTRA.items():
        write(folder / "corpus" / "lessons" / "ops" / f"{name}.md", text)
    with mock.patch.dict(os.environ, HOME=str(folder)):
        Node("solo", folder / "state", folder / "corpus")("report", "--site", folder / "a b" / "c")
    return folder / "a b" / "c"


@pytest.fixture(scope="module")
def served(site):
    handler = partial(SimpleHTTPRequestHandler, directory=site.parents[1])
    with ThreadingHTTPServer(("127.0.0.1", 0), handler, bind_and_activate=False) as server:
        server.request_queue_size = 64
        server.server_bind()
        server.server_activate()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}/a%20b/c"
        server.shutdown()


@pytest.fixture
def visit(browser, site):  # noqa: F811
    """A page may request nothing outside the site, and log no error."""
    contexts, complaints = [], []

    def opened(file="index.html", top=None, width=1200, **options):
        top = top or site.as_uri()
        contexts.append(browser.new_context(viewport={"width": width, "height": 800}, **options))
        page = contexts[-1].new_page()
        page.on("request", lambda r: r.url.startswith(f"{top}/") or complaints.append(r.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: complaints.append(what))
        page.goto(f"{top}/{file}")
        return page

    opened.complaints = complaints
    yield opened
    for context in contexts:
        context.close()
    assert not complaints


def ask(page, text):
    # As a paste does it. Typing a long log in line by line takes Chromium many seconds.
    page.get_by_label("What went wrong?").evaluate("(box, text) => { box.value = text }", text)
    page.evaluate("update()")
    return page.get_by_role("status").get_attribute("data-verdict")


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize(
    ("width", "scheme", "from_file"),
    [(1200, "light", True), (1200, "dark", False), (340, "light", False), (340, "dark", True)],
)
def test_by_keyboard_an_error_leads_to_its_command(visit, served, width, scheme, from_file):
    page = visit(top=None if from_file else served, width=width, color_scheme=scheme)
    page.keyboard.insert_text(ERROR)
    page.keyboard.press("Enter")
    expect(page.locator("#results .match a")).to_be_focused()
    assert fits(page) and "lock" not in page.url.rpartition("/")[2]
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text(
        "apt cannot get its lock while another process holds it"
    )
    expect(page.locator("article")).to_contain_text("so it is never stale.")
    page.wait_for_load_state()
    for _ in range(7):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Copied")).to_be_focused()
    assert clipboard(page) == "apt-get -o DPkg::Lock::Timeout=120 install -y PACKAGE"
    red = page.evaluate("parseInt(getComputedStyle(document.body).backgroundColor.slice(4))")
    assert fits(page) and (red < 128) == (scheme == "dark")
    page.go_back()
    expect(page.locator("#results .match")).to_be_visible()


def test_commands_are_copied_intact(visit):
    page = visit("lessons/commands.html")
    session = "make -f a.mk \\\n    all"
    wanted = [SCRIPT, session, "echo done", "cat <<E\nkept\nE", 'echo `date`  -- "now"']
    for button, text in zip(page.locator(".copy").all(), wanted, strict=True):
        button.press("Enter")
        expect(button).to_have_accessible_name("Copied")
        assert clipboard(page) == text
    selections = {
        ".code >> nth=0": SCRIPT,
        ".code >> nth=1": f"{session}\nsome output\necho done",
        "p:has(.copy)": f"Or run {wanted[-1]} at once.",
    }
    for selector, text in selections.items():
        page.locator(selector).select_text()
        page.keyboard.press("Control+C")
        assert clipboard(page).strip("\n") == text


def test_without_a_clipboard_a_button_selects_its_own_command(visit):
    page = visit("lessons/commands.html")
    page.evaluate("delete Navigator.prototype.clipboard")
    for number, text in {2: "echo done", 3: "cat <<E\nkept\nE", 4: 'echo `date`  -- "now"'}.items():
        page.locator(".copy").nth(number).click()
        page.keyboard.press("Control+C")
        assert clipboard(page) == text


def test_search_is_literal_and_says_when_it_has_nothing(visit):
    page = visit()
    for text in ("kafka.errors.NoBrokersAvailable: NoBrokersAvailable", "((*", "constructor"):
        assert ask(page, text) == "none"
        expect(page.locator("#results li")).to_have_count(0)
    expect(page.get_by_role("status")).to_contain_text("No lesson covers this")
    assert ask(page, "git") == "possible"
    log = "".join(f"Compiling crate{number} v1.{number}\n" for number in range(3000))
    assert ask(page, log + ERROR) == "match"
    assert ask(page, "a.py:3: error: Cannot assemble this  [no-spare-part]") == "match"
    expect(page.locator("#results a").first).to_have_text("Order it first")
    for text, title in {"数据库": "构建失败", "базы заблокированы": "Сборка"}.items():
        ask(page, text)
        expect(page.locator("#results a").first).to_have_text(title)


def test_an_index_that_is_gone_is_not_taken_for_no_lesson(visit, served):
    page = visit(top=served)
    page.route("**/search/**", lambda route: route.abort())
    page.get_by_label("What went wrong?").fill(ERROR)
    expect(page.get_by_role("status")).to_contain_text("did not load")
    page.unroute("**/search/**")
    assert ask(page, ERROR) == "match"
    visit.complaints.clear()


def test_the_browser_reads_a_query_as_the_command_does(visit):
    records = list(FolderReader(STARTER).changes(None).records)
    texts = [record.body for record in records]
    texts += [
        "c++ HTTPServer2 deadbeef01 can't Größe naïve 数据库abc 한국어 エラー ｆｕｌｌ 0x80070005",
        "Can't DON’T",
    ]
    page = visit()
    words = sorted({word for text in texts for word in text.split()})
    found = page.evaluate("words => loadSettings().then(() => words.map(termsOf))", words)
    assert dict(zip(words, found, strict=True)) == {word: terms(word) for word in words}
    problems = [record.problem for record in records]
    weigh = """async (texts) => {
      const settings = await loadSettings();
      return texts.map((text) => [...new Query(text, settings).weights]);
    }"""
    for text, weights in zip(problems, page.evaluate(weigh, problems), strict=True):
        assert dict(weights) == pytest.approx(Query(text).weights)
    logs = [ERROR, "ok\nFAILED a.py::test_b\n1 failed", *problems]
    logs += ["\n".join(problems[start : start + n]) for n in (3, 40) for start in range(0, 90, 9)]
    causes = "logs => loadSettings().then(s => logs.map(log => causeOf(readLines(log, s), s)))"
    assert page.evaluate(causes, logs) == [read_failure(log).line for log in logs]


def test_the_browser_is_as_sure_of_the_same_lessons_as_the_command(visit, site):
    corpus, page = LocalCorpus(site.parents[1] / "corpus"), visit()
    records = [each.record for each in corpus.searcher.records(Filters(lanes=("reviewed",)))]
    texts = [ERROR, "git", "database is locked", "错误E0502：数据库被锁定了'foo'"]
    for record, other in pairwise(records[::3]):
        errors = [*record.errors, *other.errors]
        texts += [record.problem, *record.symptoms[:1], "\n".join(["$ make", *errors, "exit 2"])]
    hits = "text => search(text).then(hits => hits.map(h => [h.card.id, h.confidence, h.verdict]))"
    for text in filter(None, texts):
        found = corpus.search(text, Filters(lanes=("reviewed",)), limit=24).found
        shown = {id: sure for id, sure, verdict in page.evaluate(hits, text) if verdict != "none"}
        assert shown == pytest.approx({e.record.id: e.confidence for e in found}, abs=0.003), text


def test_links_and_hits_lead_to_lessons_and_topics(visit):
    page = visit("lessons/links.html")
    assert page.locator("article a").all_text_contents() == ["lock", "topic", "[image: chart]"]
    for link, heading in {"lock": "Solution", "topic": "Why is the flange missing?"}.items():
        page.locator("article").get_by_role("link", name=link).click()
        expect(page.locator(":target")).to_have_text(heading)
        page.go_back()
    for text, place in {"flange was never welded": ":target", "zither": ":target + p"}.items():
        page.wait_for_load_state()
        page.keyboard.press("/")
        expect(page.get_by_label("What went wrong?")).to_be_focused()
        page.wait_for_load_state()
        ask(page, text)
        page.locator("#results a").first.click()
        expect(page.locator(place)).to_contain_text(text.split()[0])


def test_hostile_text_stays_text_and_fits_a_phone(visit, site):
    page = visit(width=340)
    ask(page, "xylophone")
    readable = [f"xylophone {text}".replace("`<b>`", "<b>") for text in HOSTILE]
    assert sorted(page.locator("#results a").all_text_contents()) == sorted(readable)
    planted = "main :is(img, svg, script, i, b, [onload], [href^=java], [href^='//'])"
    assert fits(page) and page.locator(planted).count() == 0
    for number, title in enumerate(readable):
        page.goto((site / "lessons" / f"hostile-{number}.html").as_uri())
        expect(page.locator("h1")).to_have_text(title)
        assert fits(page) and page.locator(planted).count() == 0
        assert page.locator("pre").evaluate("pre => pre.scrollWidth <= pre.clientWidth")
        page.locator(".trail a").last.click()
        expect(page.locator(".lessons a")).to_have_text(title)
        assert fits(page) and page.locator(planted).count() == 0


def test_the_policy_would_stop_a_script_that_got_in(visit):
    page = visit("lessons/links.html")
    add = "Object.assign(document.createElement('script'), {text: 'document.title = `hacked`'})"
    with page.expect_console_message(lambda message: "Content Security Policy" in message.text):
        page.evaluate(f"document.body.append({add})")
    assert page.title() != "hacked"
    visit.complaints.clear()
