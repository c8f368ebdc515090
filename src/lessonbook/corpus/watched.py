"""The files that change when a hook may have something new to say before a command."""

from collections.abc import Iterator
from pathlib import Path

from lessonbook.config import SETTINGS_FILE
from lessonbook.corpus.checked_in import choice_file
from lessonbook.corpus.documents import documents_in
from lessonbook.corpus.lanes import CommitSource
from lessonbook.corpus.local import LocalCorpus
from lessonbook.git.clone import synced_file
from lessonbook.records.layout import record_folders
from lessonbook.state import last_joined_file


def watched_files(corpus: LocalCorpus) -> Iterator[Path]:
    """A sync ends by updating the index, so that stands for whatever a sync brings."""
    state = corpus.state
    yield from (state.index / "index" / "meta.json", state.mistake_stamp, state.refusal_untold)
    yield from (state.sources, last_joined_file(), *filter(None, [choice_file(corpus.project)]))
    yield from [synced_file(corpus.root)] if corpus.joined else _documents(corpus.root)
    for source in (each for each in corpus.sources() if each.setting.trust):
        if isinstance(source.documents, CommitSource):
            yield synced_file(source.root)
        else:
            yield from [source.fetched] if source.fetched else _documents(source.root)


def _documents(root: Path) -> set[Path]:
    """With their folders, which change when a file is added."""
    if not root.is_dir():
        return {root}
    files = {Path(document.entry.path) for document in documents_in(root)}
    tops = set(record_folders(root).values())
    folders = {
        folder for each in {file.parent for file in files} for folder in (each, *each.parents)
    }
    inside = {folder for folder in folders if root in folder.parents}
    empty = {folder for top in tops for folder in top.glob("[!.]*/")}
    return {root / SETTINGS_FILE, *files, *tops, *inside, *empty}
