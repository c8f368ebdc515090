"""`new --from` a source's page: a lesson of our own that credits it."""

from dataclasses import fields, replace
from pathlib import Path, PurePosixPath

from lessonbook.corpus.local import LocalCorpus
from lessonbook.corpus.outside import OutsideSource
from lessonbook.errors import LessonsError
from lessonbook.git.clone import address
from lessonbook.records.compose import NewLesson
from lessonbook.records.convert import convert_page
from lessonbook.records.model import Record
from lessonbook.records.sections import NOT_STATED
from lessonbook.search.source import SOURCE_LANES
from lessonbook.sources import is_on_a_server
from lessonbook.text import read_text

# Whether it is proven, and what it replaces, is for this corpus to say.
_CARRIED_OVER = ("errors", "symptoms", "triggers", "check", "severity", "os")


def is_in_a_source(corpus: LocalCorpus, name: str) -> bool:
    return name.startswith(tuple(f"{each.setting.name}:" for each in corpus.sources()))


def filled_from_page(corpus: LocalCorpus, name: str, given: NewLesson) -> NewLesson:
    """What its author has given takes the place of the page's."""
    entry = corpus.entry_or_topic(name, SOURCE_LANES)
    record, source = entry.record, next(s for s in corpus.sources() if s.lane == entry.lane)
    if record.kind != "lesson":
        raise LessonsError(f"{record.id} is no lesson. Give its folder to `lessons propose`.")
    place = PurePosixPath(record.source_name, Path(record.path).relative_to(source.root.parent))
    page = _converted(record, place)
    kept = {key: value for key, value in page.other_fields.items() if key in _CARRIED_OVER}
    own = {each.name: value for each in fields(given) if (value := getattr(given, each.name))}
    credit = _credit(record, source)
    page = replace(
        page,
        cause=page.cause or NOT_STATED,
        verification=page.verification or NOT_STATED,
        notes=f"{page.notes}\n\n## Credit\n\nTaken from {credit}.".lstrip(),
        other_fields={key: value for key, value in kept.items() if key not in own}
        | {"source": credit, "imported_from": record.id},
    )
    return replace(page, **own)


def _converted(record: Record, place: PurePosixPath) -> NewLesson:
    converted = convert_page(read_text(Path(record.path)), place)
    if record.anchor:
        topic = NewLesson(
            record.title, record.domain, record.tags, record.problem or record.title, record.cause
        )
        fallback = replace(topic, solution=record.solution or record.body)
        return next((each.lesson for each in converted if each.anchor == record.anchor), fallback)
    if len(converted) != 1:
        raise LessonsError(
            f"{record.id} has several topics. Add the #anchor of one, as its hit shows it."
        )
    return converted[0].lesson


def _credit(record: Record, source: OutsideSource) -> str:
    """It names no folder of this node, as the lesson is shared."""
    setting, file = source.setting, Path(record.path)
    inside = file.relative_to(source.root) if file != source.root else Path()
    path = (setting.path / inside).as_posix() if setting.path or inside.parts else file.name
    where = address(setting.location, source.root) if is_on_a_server(setting.location) else ""
    parts = (
        f"{path}#{record.anchor}" if record.anchor else path,
        f"in {where or source.project or setting.name}",
        source.commit and f"at {source.commit[:12]}",
        record.author and f"by {record.author}",
    )
    return " ".join(filter(None, parts))
