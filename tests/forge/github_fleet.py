from tests.fleet import Fleet, git, write


class GitHubFleet(Fleet):
    """A fleet around a fresh repository on the stand-in."""

    def __init__(self, server, folder, *init_flags):
        self.server, self.hosted = server, server.new_repository()
        *_, self.repo = server.repositories.values()
        token = {"LESSONS_MAINTAINER_TOKEN": server.tokens["maint"]}
        super().__init__(folder, *init_flags, url=self.hosted.url, variables=token)

    def member(self, login, name=None):
        return self.join(name or login, LESSONS_TOKEN=self.server.tokens[login])

    def propose_offline(self, node, name="port"):
        self.server.is_down = True
        assert node.propose(name)["state"] == "queued"
        self.server.is_down = False

    def commit(self, files):
        self.owner("sync")
        git(self.owner.root, "add", *(write(self.owner.root / p, t) for p, t in files.items()))
        git(self.owner.root, "commit", "-qm", "Change by hand")
        self.repo.git("fetch", self.owner.root, "main:main")
