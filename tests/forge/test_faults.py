"""Replies that a forge on loopback does not give by itself."""

import logging
import threading
import traceback
from contextlib import contextmanager
from types import SimpleNamespace

import httpx
import pytest

from lessonbook.errors import OfflineError, RefusedError
from lessonbook.forge import api, open_forge
from tests.forge.gitea_server import free_port
from tests.forge.github_server import github
from tests.forge.loopback import Reply, serve

TOKEN = "-".join(["not", "a", "real", "one"])
LATER = "Thu, 01 Jan 1970 00:01:00 GMT"  # than the clock of this machine
EMPTY = Reply(200, [])


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    asked = []
    clock = SimpleNamespace(
        sleep=lambda seconds: seconds and asked.append(seconds), monotonic=lambda: 5, time=lambda: 5
    )
    monkeypatch.setattr(api, "time", clock)
    return asked


@contextmanager
def scripted(*replies):
    """A forge that gives these replies in turn, and then the last for ever."""
    requests = []

    def respond(request):
        requests.append(request)
        return replies[min(len(requests), len(replies)) - 1]

    with serve(respond) as url:
        yield open_forge("github", f"{url}/o/n.git", TOKEN), requests


@pytest.mark.parametrize(
    "limit",
    [
        Reply(429, {}, {"Retry-After": "7"}),
        Reply(403, {}, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "12"}),
        Reply(403, {}, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "67", "Date": LATER}),
    ],
)
def test_a_short_rate_limit_is_waited_out(limit, waits):
    with scripted(limit, EMPTY) as (forge, _):
        assert forge.open_issues() == []
    assert waits == [7]


@pytest.mark.parametrize(
    "limit",
    [
        Reply(403, {}, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "3600"}),
        Reply(403, {"message": "You have exceeded a secondary rate limit."}),
    ],
)
def test_a_long_rate_limit_stops_all_requests(limit, waits):
    with scripted(limit, EMPTY) as (forge, requests):
        for _ in range(2):
            with pytest.raises(OfflineError, match=r"rate limit.*Try again in \d+ seconds"):
                forge.open_issues()
    assert (len(requests), waits) == (1, [])


def test_a_rate_limit_holds_for_the_next_process_with_that_token(tmp_path):
    replies = [Reply(429, {}, {"Retry-After": "600"})]
    with serve(lambda request: replies.pop() if replies else EMPTY) as url:

        def issues(token):
            return open_forge("github", f"{url}/o/n.git", token, tmp_path).open_issues()

        for _ in range(2):
            with pytest.raises(OfflineError, match="Try again in 600 seconds"):
                issues(TOKEN)
        assert issues("another") == []
        for now in (700, -10_000):  # the limit is over, or the clock was set back
            api.time.time = lambda now=now: now
            assert issues(TOKEN) == []
    assert all(TOKEN not in f"{file} {file.read_text()}" for file in tmp_path.iterdir())


def test_a_page_after_an_unchanged_full_one_is_read(tmp_path):
    entries, statuses = list(range(100)), []

    def respond(request):
        number = int(httpx.URL(request.target).params.get("page", 1))
        page = entries[100 * (number - 1) : 100 * number]
        headers = {"ETag": f'"{number}-{len(page)}"'}
        if request.headers["If-None-Match"] == headers["ETag"]:
            statuses.append(304)
            return Reply(304)
        if len(entries) > 100 * number:
            headers["Link"] = f'<{url}/list?page={number + 1}>; rel="next"'
        return Reply(200, page, headers)

    with serve(respond) as url:
        client = api.Api(url, TOKEN, {}, {"per_page": 100}, "", tmp_path)
        for more in ([], [100, 101], []):
            entries += more
            assert list(client.pages("list", polled=True)) == entries
    assert statuses == [304, 304]  # the last reading was free


def test_a_passing_fault_is_retried():
    with scripted(None, Reply(503), EMPTY) as (forge, _):
        assert forge.open_issues() == []


@pytest.mark.parametrize(
    "reply", [None, Reply(500), Reply(200, b"<html>Sign in"), Reply(429, {}, {"Retry-After": "1"})]
)
def test_a_lasting_fault_counts_as_offline(reply):
    with scripted(reply) as (forge, requests), pytest.raises(OfflineError):
        forge.ensure_issue("key", "Title", "Body", "intake")
    assert len(requests) <= 5


def test_an_unreachable_forge_fails_at_once(waits):
    with pytest.raises(OfflineError, match=r"Cannot reach 127\.0\.0\.1"):
        open_forge("gitea", f"http://127.0.0.1:{free_port()}/o/n", TOKEN).open_issues()
    assert waits == []


def test_a_change_that_timed_out_is_not_sent_again(monkeypatch):
    monkeypatch.setattr(api, "TIMEOUT", httpx.Timeout(30, read=1))
    given_up, posts = threading.Event(), []

    def respond(request):
        if request.method == "GET":
            return Reply(200, {"login": "me"}) if request.target.endswith("user") else EMPTY
        posts.append(request)
        given_up.wait()
        return None

    with serve(respond) as url:
        try:
            with pytest.raises(OfflineError, match="timed out"):
                open_forge("github", f"{url}/o/n", TOKEN).ensure_issue("key", "Title", "", "")
        finally:
            given_up.set()
    assert len(posts) == 1


def test_the_token_stays_on_its_host():
    strays = []
    with serve(lambda request: strays.append(request) or EMPTY) as elsewhere:
        link = Reply(200, [], {"Link": f'<{elsewhere}/x?page=2>; rel="next"'})
        with scripted(link) as (forge, requests):
            forge.open_issues()
        assert [request.target.endswith("&page=2") for request in requests] == [False, True]
        moved = Reply(307, {}, {"Location": elsewhere})
        with scripted(moved) as (forge, _), pytest.raises(RefusedError, match="redirects"):
            forge.open_issues()
    assert strays == []


def test_a_renamed_repository_is_followed():
    with scripted(Reply(301, {}, {"Location": "/api/v3/moved"}), EMPTY) as (forge, requests):
        assert forge.open_issues() == []
    assert requests[1].target == "/api/v3/moved"


def test_the_token_is_in_no_error_log_or_repr(caplog):
    caplog.set_level(logging.DEBUG)
    echo = Reply(401, {"message": f"\x1b[2Jbad token {TOKEN}"})
    with scripted(echo) as (forge, _), pytest.raises(RefusedError, match=": bad token") as echoed:
        forge.open_issues()
    with pytest.raises(RefusedError, match="stray character") as malformed:
        open_forge("gitea", f"http://127.0.0.1:{free_port()}/o/n", f"{TOKEN}\nx")
    errors = [
        line for each in (echoed, malformed) for line in traceback.format_exception(each.value)
    ]
    assert TOKEN not in "".join([*errors, caplog.text, repr(forge), repr(vars(forge))])


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("POST", "/issues", {"body": "no title"}),
        ("POST", "/issues", {"title": "a", "colour": "red"}),
        ("GET", "/issues?created_by=me", None),
        ("GET", "/issues?state=merged", None),
        ("POST", "/pulls/1/reviews", {"event": "APPROVED"}),
    ],
)
def test_the_stand_in_notices_what_github_would_not_take(method, path, body):
    with github() as server:
        with pytest.raises(AssertionError, match="400"):
            server.new_repository().call("maint", method, path, body)
        assert "check_request" in server.violations.pop()
