"""The templates of the digest and the page."""

import jinja2

from lessonbook.hub.report import sections, wording


def environment() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("lessonbook.hub.report"),
        autoescape=jinja2.select_autoescape(["html.j2"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(sections=sections, wording=wording)
    return templates
