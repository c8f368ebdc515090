"""What the GitHub stand-in does for each operation, going by GitHub's documentation."""

from dataclasses import dataclass

from tests.forge.github_state import APP, Refusal, Repository, Thread, now, user

ROUTES = []
REVIEW_STATES = {
    "APPROVE": "APPROVED",
    "REQUEST_CHANGES": "CHANGES_REQUESTED",
    "COMMENT": "COMMENTED",
}
NOT_FOR_APPS = "Resource not accessible by integration"


def route(method, path, operation, status=200):
    def register(function):
        ROUTES.append(
            (method, path.replace("~", "/repos/{owner}/{repo}"), operation, status, function)
        )
        return function

    return register


@dataclass
class Call:
    server: object
    repo: Repository
    login: str | None
    query: dict
    body: dict

    def require(self, *rights):
        if self.repo.rights.get(self.login) not in rights:
            raise Refusal(404, "Not Found")

    def require_paid_plan(self):
        if self.repo.is_private_on_free_plan:
            raise Refusal(
                403, "Upgrade to GitHub Pro or make this repository public to enable this feature."
            )

    def repository(self, repo):
        return {
            "html_url": f"{self.server.url}/{repo.owner}/{repo.name}",
            "pushed_at": repo.pushed_at,  # so any push changes the list of pull requests
            "id": repo.id,
            "name": repo.name,
            "owner": user(repo.owner),
            "default_branch": "main",
        }

    def thread(self, thread, page):
        home = f"{self.server.url}/{self.repo.owner}/{self.repo.name}"
        return {
            "number": thread.number,
            "title": thread.title,
            "body": thread.body or None,
            "state": thread.state,
            "user": user(thread.author),
            "created_at": thread.created_at,
            "updated_at": thread.updated_at,
            "closed_at": thread.closed_at,
            "html_url": f"{home}/{page}/{thread.number}",
        }

    def issue(self, thread):
        labels = [{"name": name} for name in thread.labels]
        facts = {**self.thread(thread, "issues"), "labels": labels}
        return facts | ({"pull_request": {}} if thread.head else {})

    def pull(self, pull):
        return self.thread(pull, "pull") | {
            "merged_at": pull.merged_at,
            "head": {"ref": pull.branch, "sha": pull.commit, "repo": self.repository(pull.head)},
            "base": {"ref": pull.base, "repo": self.repository(self.repo)},
        }

    def listed(self):
        state = self.query.get("state", "open")
        here = [each for each in self.repo.threads if not (each.deleted or each.moved_to)]
        return [each for each in reversed(here) if state in ("all", each.state)]

    def add(self, **fields):
        if len(self.body.get("body") or "") > 65536:
            raise Refusal(
                422, "Validation Failed", "body is too long (maximum is 65536 characters)"
            )
        number = len(self.repo.threads) + 1
        thread = Thread(number, self.login, self.body["title"], self.body.get("body"), **fields)
        self.repo.threads.append(thread)
        return thread

    def edit(self, thread):
        if self.login != thread.author and not self.repo.can_push(self.login):
            raise Refusal(403, "Must have push access to repository")
        thread.title = self.body.get("title", thread.title)
        thread.body = self.body.get("body", thread.body)
        if self.body.get("state") == "closed" and not thread.closed_at:
            thread.close(self.login)
        return thread

    def ruleset(self, ruleset):
        exempt = self.login and self.repo.exempt(self.login, ruleset)
        return {**ruleset, "current_user_can_bypass": "always" if exempt else "never"}

    def check_ruleset(self):
        self.require("admin")
        self.require_paid_plan()
        kinds = {actor["actor_type"] for actor in self.body["bypass_actors"]}
        if "User" in kinds and not self.server.exempts_users:
            raise Refusal(422, "Validation Failed", "Invalid bypass actor")


@route("GET", "/meta", "meta.get")
def meta(call):
    return {}


@route("GET", "/user", "users.get_authenticated")
def caller(call):
    if not call.login:
        raise Refusal(401, "Requires authentication")
    if call.login == APP:
        raise Refusal(403, NOT_FOR_APPS)
    return user(call.login)


@route("GET", "~", "repos.get")
def repository(call):
    admin, push = call.repo.rights.get(call.login) == "admin", call.repo.can_push(call.login)
    allowed = call.repo.merge_methods
    details = {
        "permissions": {"admin": admin, "push": push and call.login != APP, "pull": True},
        "allow_squash_merge": "squash" in allowed,
        "allow_merge_commit": "merge" in allowed,
        "allow_rebase_merge": "rebase" in allowed,
    }
    return call.repository(call.repo) | (details if call.login else {})


@route("POST", "~/forks", "repos.create_fork", 202)
def fork(call):
    if call.login == APP:
        raise Refusal(403, NOT_FOR_APPS)
    existing = call.server.fork_of(call.repo, call.login)
    return call.repository(existing or call.server.add(call.login, call.repo.name, call.repo))


@route("GET", "~/branches/{branch}", "repos.get_branch")
def get_branch(call, branch):
    if not (tip := call.repo.tip(branch)):
        raise Refusal(404, "Branch not found")
    return {"name": branch, "commit": {"sha": tip}}


@route("DELETE", "~/git/refs/{ref}", "git.delete_ref", 204)
def delete_ref(call, ref):
    call.require("write", "admin")
    if not call.repo.tip(ref.removeprefix("heads/")):
        raise Refusal(422, "Reference does not exist")
    call.repo.git("update-ref", "-d", f"refs/{ref}")
    call.repo.follow_branches(call.repo, call.login)


@route("GET", "~/collaborators", "repos.list_collaborators")
def collaborators(call):
    call.require("write", "admin")
    rights = call.repo.rights
    return [user(n) for n in rights if call.query.get("permission") in (None, rights[n])]


@route("GET", "~/collaborators/{username}/permission", "repos.get_collaborator_permission_level")
def permission(call, username):
    if (login := username.lower()) not in call.server.tokens:
        raise Refusal(404, f"{username} is not a user")
    return {"permission": call.repo.rights.get(login, "read"), "user": user(login)}


@route("PUT", "~/collaborators/{username}", "repos.add_collaborator", 204)
def add_collaborator(call, username):
    call.require("admin")
    call.repo.rights[username] = call.body["permission"]


@route("GET", "~/rulesets", "repos.get_repo_rulesets")
def rulesets(call):
    call.require_paid_plan()
    return [
        {key: each[key] for key in ("id", "name", "enforcement")} for each in call.repo.rulesets
    ]


@route("POST", "~/rulesets", "repos.create_repo_ruleset", 201)
def create_ruleset(call):
    call.check_ruleset()
    call.repo.rulesets.append({"id": len(call.repo.rulesets) + 1, **call.body})
    return call.ruleset(call.repo.rulesets[-1])


@route("GET", "~/rulesets/{ruleset_id}", "repos.get_repo_ruleset")
def get_ruleset(call, ruleset_id):
    return call.ruleset(call.repo.rulesets[ruleset_id - 1])


@route("PUT", "~/rulesets/{ruleset_id}", "repos.update_repo_ruleset")
def update_ruleset(call, ruleset_id):
    call.check_ruleset()
    call.repo.rulesets[ruleset_id - 1].update(call.body)
    return get_ruleset(call, ruleset_id)


@route("GET", "~/rules/branches/{branch}", "repos.get_branch_rules")
def branch_rules(call, branch):
    call.require_paid_plan()
    return [
        {**rule, "ruleset_id": ruleset["id"]}
        for ruleset in call.repo.rulesets
        if f"refs/heads/{branch}" in ruleset["conditions"]["ref_name"]["include"]
        for rule in ruleset["rules"]
    ]


@route("GET", "~/pulls", "pulls.list")
def pulls(call):
    return [
        call.pull(each)
        for each in call.listed()
        if each.head
        and call.query.get("base") in (None, each.base)
        and call.query.get("head") in (None, f"{each.head.owner}:{each.branch}")
    ]


@route("POST", "~/pulls", "pulls.create", 201)
def create_pull(call):
    owner, _, branch = call.body["head"].rpartition(":")
    head = call.repo if owner in ("", call.repo.owner) else call.server.fork_of(call.repo, owner)
    base = call.body["base"]
    if not head or not head.tip(branch) or not call.repo.tip(base):
        raise Refusal(422, "Validation Failed", "head or base is invalid")
    if any((each.head, each.branch, each.base) == (head, branch, base) for each in call.listed()):
        raise Refusal(422, "Validation Failed", f"A pull request already exists for {branch}.")
    if head.tip(branch) == call.repo.tip(base):
        raise Refusal(422, "Validation Failed", f"No commits between {base} and {branch}")
    if head is not call.repo and sum(e.head is head for e in call.listed()) >= call.server.pull_cap:
        raise Refusal(404, "Not Found")  # as its users report
    pull = call.add(head=head, branch=branch, base=base)
    call.repo.follow_branches(head, call.login)
    return call.pull(pull)


@route("GET", "~/pulls/{pull_number}", "pulls.get")
def get_pull(call, pull_number):
    pull = call.repo.thread(pull_number, pull=True)
    mergeable = None if pull.closed_at else bool(call.repo.merged_tree(pull))
    return call.pull(pull) | {"mergeable": mergeable, "merged": bool(pull.merged_at)}


@route("PATCH", "~/pulls/{pull_number}", "pulls.update")
def update_pull(call, pull_number):
    return call.pull(call.edit(call.repo.thread(pull_number, pull=True)))


@route("PUT", "~/pulls/{pull_number}/merge", "pulls.merge")
def merge(call, pull_number):
    call.require("write", "admin")
    pull = call.repo.thread(pull_number, pull=True)
    if (method := call.body["merge_method"]) not in call.repo.merge_methods:
        raise Refusal(405, f"{method.title()} merges are not allowed on this repository.")
    if call.repo.has_merge_queue:
        raise Refusal(
            405, "Repository rule violations found\n\nChanges must be made through the merge queue"
        )
    if call.body.get("sha", pull.commit) != pull.commit:
        raise Refusal(409, "Head branch was modified. Review and try the merge again.")
    if pull.closed_at or not call.repo.merged_tree(pull):
        raise Refusal(405, "Pull Request is not mergeable")
    if f"refs/heads/{pull.base}" in call.repo.locked_refs(call.login):
        raise Refusal(405, "Repository rule violations found\n\nCannot update this protected ref.")
    if call.server.requires_approval and pull.commit not in call.server.approved:
        raise Refusal(
            405, "At least 1 approving review is required by reviewers with write access."
        )
    message = f"{call.body['commit_title']}\n\n{call.body['commit_message']}"
    return {"merged": True, "sha": call.repo.merge(pull, method, message, call.login)}


@route("POST", "~/pulls/{pull_number}/reviews", "pulls.create_review")
def review(call, pull_number):
    pull, event = call.repo.thread(pull_number, pull=True), call.body["event"]
    if call.login == pull.author and event != "COMMENT":
        verb = "approve" if event == "APPROVE" else "request changes on"
        raise Refusal(422, "Unprocessable Entity", f"Can not {verb} your own pull request")
    if event != "APPROVE" and not (call.body.get("body") or call.body.get("comments")):
        raise Refusal(422, "Unprocessable Entity", "A body is required")
    made = {
        "id": len(pull.reviews) + 1,
        "user": user(call.login),
        "body": call.body.get("body", ""),
        "state": REVIEW_STATES[event],
        "commit_id": call.body.get("commit_id", pull.commit),
        "submitted_at": now(),
    }
    if event == "APPROVE":
        call.server.approved.add(made["commit_id"])
    pull.remarks[made["id"]] = [
        {"user": user(call.login), "path": each["path"], "body": each["body"]}
        for each in call.body.get("comments", ())
    ]
    pull.reviews.append(made)
    pull.updated_at = now()
    return made


@route("GET", "~/pulls/{pull_number}/reviews", "pulls.list_reviews")
def reviews(call, pull_number):
    return call.repo.thread(pull_number, pull=True).reviews


@route(
    "GET", "~/pulls/{pull_number}/reviews/{review_id}/comments", "pulls.list_comments_for_review"
)
def remarks(call, pull_number, review_id):
    return call.repo.thread(pull_number, pull=True).remarks[review_id]


@route("PUT", "~/pulls/{pull_number}/reviews/{review_id}/dismissals", "pulls.dismiss_review")
def dismiss_review(call, pull_number, review_id):
    call.require("write", "admin")
    pull = call.repo.thread(pull_number, pull=True)
    pull.reviews[review_id - 1]["state"], pull.updated_at = "DISMISSED", now()
    return pull.reviews[review_id - 1]


@route("GET", "~/labels", "issues.list_labels_for_repo")
def labels(call):
    return [{"name": name} for name in call.repo.labels]


@route("POST", "~/labels", "issues.create_label", 201)
def create_label(call):
    call.require("write", "admin")
    if call.body["name"] in call.repo.labels:
        raise Refusal(422, "Validation Failed", "name already_exists")
    call.repo.labels.append(call.body["name"])
    return {"name": call.body["name"]}


@route("GET", "~/issues", "issues.list_for_repo")
def issues(call):
    return [call.issue(t) for t in call.listed() if call.query.get("creator") in (None, t.author)]


@route("POST", "~/issues", "issues.create", 201)
def create_issue(call):
    labels = call.body.get("labels", []) if call.repo.can_push(call.login) else []
    return call.issue(call.add(labels=labels))


@route("GET", "~/issues/{issue_number}", "issues.get")
def get_issue(call, issue_number):
    thread = call.repo.thread(issue_number)
    return call.issue(thread) | {"closed_by": user(thread.closed_by)}


@route("PATCH", "~/issues/{issue_number}", "issues.update")
def update_issue(call, issue_number):
    return call.issue(call.edit(call.repo.thread(issue_number)))


@route("GET", "~/issues/{issue_number}/comments", "issues.list_comments")
def comments(call, issue_number):
    return call.repo.thread(issue_number).comments


@route("POST", "~/issues/{issue_number}/comments", "issues.create_comment", 201)
def create_comment(call, issue_number):
    comment = {"user": user(call.login), "body": call.body["body"], "created_at": now()}
    thread = call.repo.thread(issue_number)
    thread.comments.append(comment)
    thread.updated_at = now()
    return comment
