"""The static site: the published lessons, for people who have installed nothing.

It shows the default branch and counts from the journal, and nothing else of a node.
"""

import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from lessonbook.actions.connection import without_remote
from lessonbook.advice.start import StartLesson, start_lessons
from lessonbook.corpus.lanes import CommitReader, FolderReader
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError
from lessonbook.files import write_atomically
from lessonbook.forge.address import parse_remote
from lessonbook.git.clone import git_of, origin_name, read_synced
from lessonbook.git.objects import is_ancestor, moves, resolve
from lessonbook.journal.standing import Standing, solution_version
from lessonbook.project import Project, project_name
from lessonbook.records.layout import identify, path_fault, slug
from lessonbook.records.model import Record
from lessonbook.records.risky_lines import risk_warning, risks_in
from lessonbook.report.figures import Period, page_standings, servings
from lessonbook.report.markup import LessonRenderer
from lessonbook.report.page import asset, render
from lessonbook.report.site.search_index import search_files
from lessonbook.search.index.reader import Item, hidden, named
from lessonbook.search.index.scan import Scan
from lessonbook.text import composed, name_key

LIST_FILE = ".lessons-site.json"
_HARMLESS = (".git", ".DS_Store")  # a fresh checkout of a Pages branch counts as empty
_OUR_NAMES = re.compile(r"\.nojekyll|(?:[\w-]+/)*\w[\w.-]*\.(?:html|css|js|txt)", re.ASCII)
_ELSEWHERE = "Give --site a new or empty folder."
_SCRIPTS = ("site", "libraries", "search")
_LESSONS_ON_A_PAGE = 200
_DOMAINS_ON_A_PAGE = 60
_NO_DOMAIN = "general"
_Addresses = dict[str, list[str]]  # the files that lead to a lesson, by its id and by its solution


class Origin(NamedTuple):
    name: str = ""  # of the repository on its host; a local folder's name is not published
    branch: str | None = None  # this and the commit are None for a plain folder
    commit: str | None = None
    files_url: str | None = None  # on the forge, of the corpus's folder


class Page(NamedTuple):
    """One file of the corpus."""

    record: Record
    findable: list[tuple[Item, Standing]]  # the lesson itself, or else its topics
    standing: Standing  # with that of its topics added
    readers: Counter[str]  # servings, by agent


class Listing(NamedTuple):
    """The lessons of a domain or a project."""

    name: str
    stem: str  # of its files
    pages: list[Page]


class Published:
    """The published lessons as pages by title, and as domains by name."""

    def __init__(self, corpus: LocalCorpus, last_build: _Addresses) -> None:
        self.origin = origin = _origin(corpus)

        class DefaultBranch(CommitReader):  # a user's own clone may hold unreviewed edits
            def version(self) -> str:
                return str(origin.commit)

        scan = Scan.of([(DefaultBranch if origin.commit else FolderReader)(corpus.root)])
        self.warnings = tuple(f"Skipped {each.key}. {each.reason}" for each in scan.skipped)
        self.pages = sorted(_pages(corpus, scan), key=lambda page: page.record.id)
        self.pages.sort(key=lambda page: page.record.title.lstrip("`\"'").casefold())
        self.domains = self._listings("domains", lambda record: [record.domain or _NO_DOMAIN])
        self.projects = self._listings("projects", lambda record: record.projects)
        self.file_of = lesson_files([page.record for page in self.pages])
        files = [(page.record, self.file_of[page.record.id]) for page in self.pages]
        self.renderer = LessonRenderer(corpus.root, files, self.origin.files_url)
        self._corpus, self._scan, self.addresses = corpus, scan, _Addresses()
        self._pointers = self._find_pointers(last_build)

    def _listings(self, folder: str, names: Callable[[Record], Sequence[str]]) -> list[Listing]:
        found: dict[str, Listing] = {}
        for page in self.pages:
            for key, name in {name_key(name): name for name in names(page.record)}.items():
                new = Listing(name, f"{folder}/{_file_name(key)}", [])
                found.setdefault(key, new).pages.append(page)
        return [found[key] for key in sorted(found)]

    def html_files(self, search_folder: str) -> Iterator[tuple[str, str]]:
        """The name and text of each page."""
        yield from self._listing("home", "index", self.domains, search_folder=search_folder)
        for domain in self.domains:
            yield from self._listing("list", domain.stem, domain.pages, title=domain.name)
            for page in domain.pages:
                file = self.file_of[page.record.id]
                risk = risk_warning(risks_in(page.record.solution, page.record.body))
                yield self._render("lesson", file, page=page, domain=domain, risk=risk)
        for name, stem, pages in self.projects:
            yield from self._listing("list", stem, pages, title=name, start=self._start(name))
        for stem, pages in self._pointers.items():
            yield from self._listing("list", stem, pages, title="This lesson was moved or replaced")

    def _start(self, project: str) -> list[StartLesson]:
        """A user's own clone may hold unreviewed edits, which are left out."""
        there = LocalCorpus(self._corpus.root, Project(project_name(project), True))
        given = start_lessons(there, only_reviewed=True) if self._corpus.has_consent else []
        records = (item.record for page in self.pages for item, _ in page.findable)
        texts = {(record.id, record.title, record.body) for record in records}
        return [e for e in given if (e.record.id, e.record.title, e.record.body) in texts]

    def _find_pointers(self, last_build: _Addresses) -> dict[str, list[Page]]:
        """The addresses of renamed and superseded lessons, and of a uid that copies share."""
        earlier_ids, found = _earlier_ids(self._corpus, self.origin.commit), defaultdict(list)
        taken = set(self.file_of.values())
        for page in self.pages:
            names, records = set(), [page.record]
            for record in records:  # it grows by what each one supersedes
                names |= {record.subject, *earlier_ids[record.subject]}
                for name in record.supersedes:
                    old = [item.record for item in named(self._scan, name, ["reviewed"])]
                    records += old if len(old) == 1 and old[0] not in records else []
                    names |= set() if old else {name}
            # A plain folder has no history, so there only the last build knows of a rename.
            id, solution = page.record.id, solution_version(page.record)
            had = last_build.get(id) or last_build.get(solution, [])
            files = sorted({*map(_lesson_file, names), *had} - taken)
            self.addresses[id] = self.addresses[solution] = [self.file_of[id], *files]
            for file in files:
                found[file.removesuffix(".html")].append(page)
        return found

    def _listing(
        self, template: str, stem: str, items: Sequence[object], **values: object
    ) -> Iterator[tuple[str, str]]:
        size = _DOMAINS_ON_A_PAGE if template == "home" else _LESSONS_ON_A_PAGE
        parts = [items[start : start + size] for start in range(0, len(items), size)] or [[]]
        files = [f"{stem}.html", *(f"{stem}.{n}.html" for n in range(2, len(parts) + 1))]
        for file, part in zip(files, parts, strict=True):
            yield self._render(template, file, items=part, count=len(items), files=files, **values)

    def _render(self, template: str, file: str, **values: object) -> tuple[str, str]:
        top = "../" * file.count("/")
        return file, render(f"site/{template}.html", site=self, file=file, top=top, **values)


def build_site(corpus: LocalCorpus, path: Path) -> tuple[Published, str, int]:
    """Write the site, and return it with its first page and the number of lessons' pages removed.

    A list in the folder names our files, and no other is ever touched.
    """
    folder = path.expanduser().resolve()
    ours, addresses = _last_build(folder)  # first, so that a wrong folder is refused at once
    site = Published(corpus, addresses)
    found = [(site.file_of[p.record.id], *part) for p in site.pages for part in p.findable]
    search_folder, index = search_files(found)
    texts = {f"assets/{name}.js": render("site/scripts.js", name=name) for name in _SCRIPTS}
    texts |= {"assets/site.css": asset("templates/style.css"), **index}
    texts |= site.html_files(search_folder)
    texts[".nojekyll"] = ""  # or GitHub Pages would run the files through Jekyll
    _write(folder, ours, texts, site.addresses)
    removed = sum(name.startswith("lessons/") for name in ours.difference(texts))
    return site, str(folder / "index.html"), removed


def lesson_files(lessons: Sequence[Record]) -> dict[str, str]:
    """Each one's file, by id. It is named for the uid, which edits and renames keep, if it can."""
    by_uid = {lesson.id: _lesson_file(lesson.subject) for lesson in lessons}
    holders = Counter(by_uid.values())
    return {id: _lesson_file(f"id {id}") if holders[f] > 1 else f for id, f in by_uid.items()}


def _pages(corpus: LocalCorpus, scan: Scan) -> Iterator[Page]:
    items = [item for item in scan.ending_with("") if item.record.kind == "lesson"]
    visible = (item for item, hides in zip(items, hidden(scan, items), strict=True) if not hides)
    shown = [item for item in visible if item.record.status == "published"]
    by_file = defaultdict(list)
    for item, standing in zip(shown, corpus.standings([i.record for i in shown]), strict=True):
        by_file[item.record.path].append((item, standing))
    records = [parts[0][0].record for parts in by_file.values()]  # a page comes before its topics
    served = servings(corpus.journal, Period(), records)
    totals = page_standings(corpus, [item.record for item in shown])
    for record, parts in zip(records, by_file.values(), strict=True):
        findable = [(item, standing) for item, standing in parts if not item.record.has_topics]
        yield Page(record, findable, totals[record.id], served[record.subject])


def _earlier_ids(corpus: LocalCorpus, commit: str | None) -> dict[str, list[str]]:
    """By a lesson's id, those that it had before its file was moved."""
    git, found = git_of(corpus.root), defaultdict[str, list[str]](list)
    for paths in moves(git, commit) if commit else ():
        old, new = (identify(git.in_corpus(path)) for path in paths)
        if old and new and old[0] == "lesson":
            found[new[1]] = [*found.pop(old[1], []), old[1]]
    return found


def _lesson_file(name: str) -> str:
    return f"lessons/{_file_name(composed(name))}.html"


def _file_name(name: str) -> str:
    """A name that is safe on every system, and distinct also where letter case is ignored."""
    if re.fullmatch("[a-z0-9][a-z0-9-]{0,59}", name) and not path_fault(name):
        return name
    return f"{slug(name) or 'x'}_{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:10]}"


def _origin(corpus: LocalCorpus) -> Origin:
    if not corpus.is_shared:
        return Origin()
    connection = without_remote(corpus)
    git, remote = connection.git, connection.remote
    commit = read_synced(corpus.root).commit if corpus.joined else remote.tip()
    if not corpus.joined:  # a plain `git pull` may have fetched more than the last sync
        pulled = resolve(git, f"refs/remotes/{origin_name(git.folder)}/{remote.branch}")
        commit = pulled if pulled and is_ancestor(git, commit, pulled) else commit
    address = parse_remote(connection.url or "")
    name = f"{address.owner}/{address.name}" if address else ""
    kind = "github" if address and address.is_github_cloud else corpus.settings.forge
    if not address or kind == "git":  # where such a host shows a file is not known
        return Origin(name, remote.branch, commit)
    view = "blob" if kind == "github" else "src/branch"
    folder = quote(f"{remote.branch}/{git.subfolder}".rstrip("/"))
    return Origin(name, remote.branch, commit, f"{address.site}/{name}/{view}/{folder}")


def _last_build(folder: Path) -> tuple[set[str], _Addresses]:
    """Its files and addresses. A folder that holds something else is refused."""
    file = folder / LIST_FILE
    if folder.exists() and not folder.is_dir():
        raise LessonsError(f"{folder} is a file. {_ELSEWHERE}")
    if file.exists():
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            listed = json.loads(file.read_bytes())
            ours = set(filter(_OUR_NAMES.fullmatch, listed["files"]))
            addresses = listed.get("addresses", {})
            return ours, {key: [*ours.intersection(files)] for key, files in addresses.items()}
        cause = f"{file} is damaged, so the site's own files cannot be told from others."
    elif others := [each.name for each in folder.glob("*") if each.name not in _HARMLESS]:
        cause = f"{folder} holds {min(others)}, and is not a site that lessons has built."
    else:
        return set(), {}
    raise LessonsError(f"{cause} Nothing was written. {_ELSEWHERE}")


def _write(folder: Path, ours: set[str], texts: dict[str, str], addresses: _Addresses) -> None:
    """Replace the files of an earlier build with the texts."""
    parents = {str(parent) for name in {*ours, *texts} for parent in Path(name).parents[:-1]}
    for name in sorted({*ours, *texts, *parents}):
        path = folder / name
        if path.is_symlink() or (name in texts and name not in ours and path.exists()):
            raise LessonsError(
                f"{path} is not the site's own, and is in its way. Nothing was written. "
                "Move it, or give --site another folder."
            )
    # They are listed first, so that a build which is cut short leaves no file of ours unknown.
    listed = {"files": sorted({*ours, *texts}), "addresses": addresses}
    write_atomically(folder / LIST_FILE, json.dumps(listed, indent=0))
    for name, text in texts.items():
        file, content = folder / name, text.encode(errors="replace")
        file.parent.mkdir(parents=True, exist_ok=True)
        if not (file.exists() and file.read_bytes() == content):
            file.write_bytes(content)
    removed = ours.difference(texts)
    for name in removed:
        (folder / name).unlink(missing_ok=True)
    for parent in sorted({(folder / name).parent for name in removed}, reverse=True):
        with suppress(OSError):  # it is still in use
            parent.rmdir()
    write_atomically(folder / LIST_FILE, json.dumps(listed | {"files": sorted(texts)}, indent=0))
