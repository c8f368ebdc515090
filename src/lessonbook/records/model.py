"""A record as every part of the product sees it."""

from typing import Literal, NamedTuple

STATUSES = ("draft", "published", "archived", "retracted")
HIDDEN_STATUSES = ("archived", "retracted")
EVIDENCE_LEVELS = ("E0", "E1", "E2", "E3", "E4")
COMMIT_ID = "[0-9a-f]{7,64}"
CURATED_TAG = "curated"  # on a lesson that was made from the journal
MEMORY_KINDS = ("segment", "summary", "decision", "handoff")
KINDS = ("lesson", "skill", "mistake", *MEMORY_KINDS)
ERRORS_HELP = (
    "Each message that it prints, letter for letter, but only the fixed words: "
    "no paths, names or numbers that would differ for someone else."
)
SYMPTOMS_HELP = (
    "Two to four ways in which someone who has the problem, and does not know its cause, "
    "would describe it. Use other words than the title's."
)
TAGS_HELP = "Every tool, language and library involved, by its usual name."


class Record(NamedTuple):
    """A lesson, topic, skill, decision, mistake or memory. Its texts hold nothing hidden."""

    id: str
    title: str
    kind: str = "lesson"
    path: str = ""  # absolute; empty for a record that lives in the journal
    body: str = ""  # the whole text below the front matter, sections included
    problem: str = ""
    cause: str = ""
    solution: str = ""
    verification: str = ""
    domain: str = ""
    tags: tuple[str, ...] = ()
    status: str = "published"
    evidence_level: str = "E0"
    errors: tuple[str, ...] = ()  # literal error text
    symptoms: tuple[str, ...] = ()  # the problem in the words of someone who has it
    projects: tuple[str, ...] = ()  # empty for every project
    triggers: tuple[str, ...] = ()  # commands that preflight warns of
    check: str = ""
    severity: str = ""
    os: tuple[str, ...] = ()  # lower case; empty for any system
    when_files: tuple[str, ...] = ()  # paths that exist in a project where it applies
    when_versions: tuple[str, ...] = ()  # each a package's name, a space and its bounds
    cites: tuple[str, ...] = ()  # the project's files that the fix depends on
    cited_in: str = ""  # a hash of the project that has them, if `projects` does not say
    supersedes: tuple[str, ...] = ()  # ids or uids
    uid: str = ""
    author: str = ""
    updated: str = ""  # the day it was last changed, as written
    reason: str = ""  # why it was retracted or archived
    fixed_in: str = ""  # of a retracted lesson: the commit that removed its cause
    imported_from: str = ""  # the page or topic that `import` made it of
    has_topics: bool = False  # a page that search finds by its topics only
    anchor: str = ""  # set for a topic, whose id and uid are its page's with `#anchor` added
    above: tuple[str, ...] = ()  # a topic's page, and the groups that it stands in, by title
    source_name: str = ""  # set for a record of a source, whose id and uid start with this name

    @property
    def key(self) -> str:
        """What tells it from the other records of its lane."""
        return f"{self.path}#{self.anchor}" if self.anchor else self.path or self.id

    @property
    def page_key(self) -> str:
        return self.path or self.id

    @property
    def page_id(self) -> str:
        return self.id.removesuffix(f"#{self.anchor}") if self.anchor else self.id

    @property
    def is_searchable(self) -> bool:
        return self.status not in HIDDEN_STATUSES and not self.has_topics

    def is_for(self, project: str) -> bool:
        return not self.projects or project in self.projects

    @property
    def has_when(self) -> bool:
        return bool(self.when_files or self.when_versions)

    @property
    def subject(self) -> str:
        """The name under which the journal refers to it."""
        return self.uid or self.id

    @property
    def page_subject(self) -> str:
        return self.subject.removesuffix(f"#{self.anchor}") if self.anchor else self.subject


class Skipped(NamedTuple):
    """A file that could not become a record."""

    key: str
    reason: str


class Applies(NamedTuple):
    answer: Literal["yes", "no", "unknown"]
    reason: str = ""
