"""Requests for changes on a pull request. GitHub and Gitea differ only in the words for a state."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from lessonbook.forge.api import Api, create_once
from lessonbook.forge.protocol import RequestedChanges

_REQUESTS = ("CHANGES_REQUESTED", "REQUEST_CHANGES")
_VERDICTS = (*_REQUESTS, "APPROVED", "DISMISSED")
_COMMENT = "Changes requested:\n\n{text}\n\n<!-- lessons-changes: {commit} -->"
_AS_COMMENT = re.compile(
    r"(?s)(?:Changes requested:)?(?P<text>.*)<!-- lessons-changes: (?P<commit>[0-9a-f]+) -->\s*"
)


def login_of(user: Any) -> str:
    return str(user["login"]) if user else ""  # a deleted account has none


def is_request(comment: Any) -> bool:
    return bool(_AS_COMMENT.fullmatch(comment["body"] or ""))


class Reviews:
    def __init__(self, api: Api, repo: str, number: int, opened_by: str) -> None:
        self._api, self._opened_by = api, opened_by
        self._reviews = f"{repo}/pulls/{number}/reviews"
        self._comments = f"{repo}/issues/{number}/comments"

    def request_changes(self, login: str, commit: str, text: str) -> None:
        def find() -> Any:
            asked = (each for each in self.requested([login]) if each.commit == commit)
            return next((each for each in asked if each.text.split() == text.split()), None)

        path, fields = self._reviews, {"event": "REQUEST_CHANGES", "commit_id": commit}
        if login == self._opened_by:
            path, fields, body = self._comments, {}, _COMMENT.format(text=text, commit=commit)
        else:
            body = text
        create_once(find, lambda: self._api.send("POST", path, {**fields, "body": body}))

    def requested(self, reviewers: Collection[str]) -> list[RequestedChanges]:
        logins = {login.lower() for login in reviewers}
        found = list(self._in_reviews(logins - {self._opened_by.lower()}))
        if self._opened_by.lower() in logins:
            found += self._in_comments()
        return sorted(found, key=lambda each: each.at)

    def _in_reviews(self, logins: Collection[str]) -> Iterator[RequestedChanges]:
        listed = self._api.poll(self._reviews) if logins else ()
        verdicts = [review for review in listed if review["state"] in _VERDICTS]
        for login in logins:
            own = [review for review in verdicts if login_of(review["user"]).lower() == login]
            # Gitea marks a review as dismissed once its author gives another, so only the last
            # one tells whether a person has dismissed them.
            if own and own[-1].get("dismissed"):
                continue
            ended = [n for n, review in enumerate(own, 1) if review["state"] not in _REQUESTS]
            yield from map(self._with_remarks, own[max(ended, default=0) :])

    def _with_remarks(self, review: Any) -> RequestedChanges:
        """A review on the web may say all that it has to say beside the lines."""
        login = login_of(review["user"])
        remarks = [
            f"{each['path']}: {each['body']}"
            for each in self._api.poll(f"{self._reviews}/{review['id']}/comments")
            if login_of(each["user"]) == login
        ]
        text = "\n".join([review["body"] or "", *remarks]).strip()
        return RequestedChanges(login, text, review["commit_id"] or "", review["submitted_at"])

    def _in_comments(self) -> Iterator[RequestedChanges]:
        for comment in self._api.poll(self._comments):
            said = _AS_COMMENT.fullmatch(comment["body"] or "")
            if said and login_of(comment["user"]) == self._opened_by:
                text, at = said["text"].strip(), comment["created_at"]
                yield RequestedChanges(self._opened_by, text, said["commit"], at)
