"""`report --site`: from a corpus to a folder of static files."""

from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from lessonbook.corpus.local import LocalCorpus
from lessonbook.hub.report.jinja import asset
from lessonbook.hub.report.site.addresses import Addresses
from lessonbook.hub.report.site.folder import SiteFolder
from lessonbook.hub.report.site.pages import Pages
from lessonbook.hub.report.site.published import read_published
from lessonbook.hub.report.site.search_index import search_files

_MINISEARCH, _STEMMER = "vendor/minisearch-7.2.0", "vendor/porter2-1.1.0"


@dataclass(frozen=True)
class Site:
    site: str  # the first page
    lessons: int
    domains: int
    removed: int  # lessons' pages of an earlier build
    branch: str | None
    commit: str | None
    warnings: tuple[str, ...]


def build_site(corpus: LocalCorpus, path: Path) -> Site:
    folder = SiteFolder(path)
    published = read_published(corpus)
    addresses = Addresses([page.record for page in published.pages])
    search_folder, index = search_files(published.pages, addresses.of)
    pages = Pages(published, addresses, search_folder)
    texts = {**_assets(), **index, **dict(pages.files())}
    removed = folder.replace_with({n: text.encode(errors="replace") for n, text in texts.items()})
    return Site(
        site=str(folder.path / "index.html"),
        lessons=len(published.pages),
        domains=len(pages.domains),
        removed=sum(name.startswith("lessons/") for name in removed),
        branch=published.origin.branch,
        commit=published.origin.commit,
        warnings=published.warnings,
    )


def _assets() -> dict[str, str]:
    def own(name: str) -> str:
        return (files("lessonbook.hub.report.site") / "assets" / name).read_text("utf-8")

    def licence(library: str) -> str:
        return f"/*! {library.removeprefix('vendor/')}\n{own(f'{library}.LICENSE.txt')}*/"

    libraries = (
        licence(_MINISEARCH),
        own(f"{_MINISEARCH}.js").rpartition("//# sourceMappingURL")[0],
        licence(_STEMMER),
        f"const porter2 = {{}};\n((exports) => {{\n{own(f'{_STEMMER}.js')}}})(porter2);\n",
    )
    search = ("terms.js", "codes.js", "query.js", "index.js", "ranking.js", "results.js")
    return {
        ".nojekyll": "",  # or GitHub Pages would run the files through Jekyll
        "assets/site.css": asset("lesson.css") + own("site.css"),
        "assets/site.js": asset("copy.js") + own("site.js"),
        "assets/libraries.js": "\n".join(libraries),
        "assets/search.js": "\n".join(map(own, search)),
    }
