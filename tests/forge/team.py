import os
import subprocess

from lessonbook.forge import open_forge


class Team:
    """Three accounts and one work tree around a hosted repository."""

    def __init__(self, repository, folder):
        self.hosted = repository
        self.folder = folder
        self.maint, self.agent, self.outsider = (
            open_forge(repository.kind, repository.url, token)
            for token in repository.tokens.values()
        )
        self.git("init", "--initial-branch=main")
        self.git("commit", "--allow-empty", "-m", "Start")

    def git(self, *arguments, who="maint"):
        helper = '!f() { echo username=x; echo "password=$TOKEN"; }; f'
        done = subprocess.run(
            ["git", "-C", self.folder, "-c", f"credential.helper={helper}", *arguments],
            env={**os.environ, "TOKEN": self.hosted.tokens[who], "GIT_TERMINAL_PROMPT": "0"},
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise ChildProcessError(done.stderr)
        return done.stdout.strip()

    def commit(self, branch, file="a.md", text="a"):
        self.git("checkout", "-B", branch, "main")
        (self.folder / file).write_text(text)
        self.git("add", file)
        self.git("commit", "-m", f"Write {file}")
        return self.git("rev-parse", "HEAD")

    def push(self, *refs, who="maint", url=None):
        self.git("push", url or self.hosted.url, *refs, who=who)

    def propose(self, branch="lessons/a", by="agent"):
        self.commit(branch)
        self.push("main", branch)
        return getattr(self, by).ensure_pull("main", branch, "Title", "Body", from_fork=False)

    def branches(self):
        return self.git("ls-remote", "--heads", self.hosted.url).split()[1::2]

    def main_log(self):
        self.git("fetch", self.hosted.url, "main")
        return self.git("log", "--format=%B%x00", "FETCH_HEAD").split("\0")[:-1]

    def comments(self, number):
        listed = self.hosted.call("maint", "GET", f"/issues/{number}/comments")
        return [comment["body"] for comment in listed]
