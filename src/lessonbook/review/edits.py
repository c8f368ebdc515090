"""A maintainer's edit of a proposal. It is kept on the node until it has been published."""

import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from lessonbook.errors import ConflictError, LessonsError
from lessonbook.git import objects
from lessonbook.git.objects import Blob, Person
from lessonbook.git.runner import Git
from lessonbook.records.assets import is_binary
from lessonbook.review.drafts import Drafts
from lessonbook.review.merge import branch_point, merge
from lessonbook.review.result import Files, publishable_files
from lessonbook.state import DraftFolders
from lessonbook.text import decode


class KeptEdit:
    """Each text has as its base what approving would have published when it was opened."""

    def __init__(self, folder: Path, git: Git) -> None:
        self._folder, self._git = folder, git
        self._texts = Drafts(DraftFolders.under(folder))

    def open(self, tip: str, commit: str) -> list[Path]:
        """The files to edit. An edit from an earlier try is merged with what has changed since."""
        texts = self._editable(publishable_files(self._git, commit, tip))
        if not texts:
            raise LessonsError("It has no text to edit. Approve it as it is, or reject it.")
        for path, now in texts.items():
            kept, base = self._texts.text(path), self._texts.base(path)
            if kept is None or base is None:
                self._texts.save(path, now, now)
            elif base != now:
                self._texts.save(path, merge(self._git, base, kept, now)[0], now)
        return [self._texts.file(path) for path in texts]

    def commit(self, tip: str, commit: str, maintainer: Person) -> str:
        """A commit on top of the proposal's, whose merge gives exactly the edited texts."""
        git = self._git
        files, edited = publishable_files(git, commit, tip), {}
        for path, now in self._editable(files).items():
            text, base = self._texts.text(path), self._texts.base(path)
            if text is None or text == base:
                continue
            if base != now:
                raise ConflictError(f"{path} has changed since you opened it.")
            blob = files[path]
            assert isinstance(blob, Blob)
            edited[path] = objects.write_blob(git, text.encode(), blob.mode)
        if not edited:
            raise LessonsError(
                "Nothing was edited, so nothing was merged. If your editor returns at once, give "
                "it its option to wait. To publish the text as it is, approve without editing."
            )
        message = f"Edit in review\n\nSigned-off-by: {maintainer}\n"
        newer = objects.differences(git, branch_point(git, tip, commit), tip)
        if edited.keys().isdisjoint(change.path for change in newer):
            return objects.write_commit(git, edited, message, maintainer, [commit])
        return objects.write_commit(git, {**files, **edited}, message, maintainer, [tip, commit])

    def files(self) -> list[Path]:
        """Those that were changed."""
        return [
            file
            for file in sorted(self._texts.folder.rglob("*"))
            if file.is_file()
            if (base := self._texts.base(self._texts.path_of_draft(str(file)))) is not None
            if file.read_bytes() != base.encode()
        ]

    def forget(self, published: Collection[str]) -> None:
        for path in published:
            self._texts.discard(path)
        if not self.files():
            shutil.rmtree(self._folder, ignore_errors=True)

    def _editable(self, files: Files) -> dict[str, str]:
        blobs = {path: blob for path, blob in files.items() if isinstance(blob, Blob)}
        shas = {path: blob.sha for path, blob in blobs.items() if blob.is_file}
        texts = {}
        for path, content in zip(
            shas, objects.read_blobs(self._git, [*shas.values()]), strict=True
        ):
            with suppress(LessonsError):  # not text, or too large
                if content is not None and not is_binary(content):
                    texts[path] = decode(content)
        return texts
