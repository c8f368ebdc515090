"""Writing a draft in the user's editor. What was typed is kept until it has become a draft."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from lessonbook.actions.drafts import Drafted, checked
from lessonbook.actions.new import draft_text
from lessonbook.corpus.local import LocalCorpus
from lessonbook.errors import LessonsError
from lessonbook.records.layout import random_id
from lessonbook.review.drafts import Drafts
from lessonbook.review.scaffold import lesson_template
from lessonbook.text import read_text


def _unfinished(corpus: LocalCorpus) -> Drafts:
    """Unlike drafts, these are never searched or sent, as they have not passed the gate."""
    return Drafts(corpus.state.typing)


def type_new(corpus: LocalCorpus, start: str | None, *, redact: bool = False) -> Drafted:
    unfinished, path = _unfinished(corpus), f"{random_id(6)}.md"
    file = Path(unfinished.save(path, start or lesson_template()).path)
    try:
        text = _edited(file)
        draft = None if text == lesson_template() else draft_text(corpus, text, redact=redact)
    except LessonsError as error:
        advice = f"Your text is in {file}: correct it there, then `lessons propose` that file."
        raise LessonsError(f"{error} {advice}") from None
    unfinished.discard(path)
    if not draft:
        raise LessonsError("The template was not changed, so no draft was made.")
    return draft


def type_edit(corpus: LocalCorpus, draft: Drafted, *, redact: bool = False) -> Drafted:
    """The text keeps the base that it was opened on, whatever happens to the draft meanwhile."""
    unfinished, drafts = _unfinished(corpus), Drafts(corpus.state.drafts)
    path = drafts.path_of_draft(draft.path)
    if not unfinished.file(path).exists():
        unfinished.save(path, drafts.text(path) or "", drafts.base(path))
    try:
        text = corpus.gate.admit(_edited(unfinished.file(path)), "this draft", redact=redact)
    except LessonsError as error:
        raise LessonsError(f"{error} Your text is kept: run this again to go on with it.") from None
    saved = drafts.replace(path, text, unfinished.base(path))
    unfinished.discard(path)
    return checked(corpus, saved)


def _edited(file: Path) -> str:
    run_editor([file])
    return read_text(file)


def run_editor(files: Sequence[Path]) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    if code := subprocess.run(
        ["sh", "-c", f'{editor} "$@"', editor, *files], check=False
    ).returncode:
        raise LessonsError(
            f"The editor `{editor}` ended with exit code {code}, so nothing was saved."
        )
