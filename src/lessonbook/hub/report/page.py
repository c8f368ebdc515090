"""The report as one HTML file that loads nothing and runs only its own script."""

import base64
import hashlib
from importlib.resources import files

from lessonbook.hub.report.charts import charts
from lessonbook.hub.report.figures import Report
from lessonbook.hub.report.jinja import environment


def render_page(report: Report) -> str:
    folder = files("lessonbook.hub.report") / "templates"
    style, script = ((folder / name).read_text("utf-8") for name in ("page.css", "page.js"))
    policy = (
        f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
        "base-uri 'none'; form-action 'none'"
    )
    template = environment().get_template("page.html.j2")
    return template.render(
        report=report, charts=charts(report), style=style, script=script, policy=policy
    )


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
