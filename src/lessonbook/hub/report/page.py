"""The report as one HTML file that loads nothing and runs only its own script."""

import base64
import hashlib
from collections.abc import Sequence
from functools import partial

from lessonbook.corpus.local import LocalCorpus
from lessonbook.hub.report.charts import charts
from lessonbook.hub.report.figures import Report
from lessonbook.hub.report.jinja import asset, environment
from lessonbook.hub.report.links import Links
from lessonbook.hub.report.markup import lesson_html
from lessonbook.hub.report.waiting import Group
from lessonbook.records.model import Record
from lessonbook.search.results import Filters

_REVIEWED = Filters(kinds=("lesson",), lanes=("reviewed",))


def render_page(corpus: LocalCorpus, report: Report, waiting: Sequence[Group]) -> str:
    entries = corpus.searcher.records(_REVIEWED, include_hidden=True)
    records = {entry.record.id: entry.record for entry in entries}
    # A sync may have removed one since the figures were measured.
    lessons = [(each, records[each.id]) for each in report.lessons if each.id in records]
    anchors = {lesson.id: f"#lesson-{number}" for number, (lesson, _) in enumerate(lessons, 1)}
    links = Links(corpus.root, records.values())

    def resolve(origin: Record, link: str) -> str | None:
        target = links.target(origin, link).lesson
        return anchors.get(target.id) if target else None

    style, script = asset("lesson.css") + asset("page.css"), asset("copy.js") + asset("page.js")
    policy = (
        f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
        "base-uri 'none'; form-action 'none'"
    )
    template = environment().get_template("page.html.j2")
    return template.render(
        report=report,
        waiting=waiting,
        lessons=lessons,
        text_of=lambda record: lesson_html(record, partial(resolve, record), top_level=3),
        charts=charts(report),
        style=style,
        script=script,
        policy=policy,
    )


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
