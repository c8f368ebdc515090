"""The running tool as a wheel, which a corpus carries for its workflows: it is on no index."""

import base64
import hashlib
import io
import zipfile
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from lessonbook.records.layout import STARTER

WHEEL_PATTERN = ".github/lessonbook-*.whl"
_PACKAGE = Path(__file__).resolve().parents[1]
_LEFT_OUT = {"__pycache__", "starter"}  # a source tree has the starter lessons elsewhere


@cache
def own_wheel() -> tuple[str, bytes]:
    """Its path in a corpus, and its content. An installed tool has no source tree to build from."""
    installed = distribution("lessonbook")
    info = f"lessonbook-{installed.version}.dist-info"
    files = {
        file.relative_to(_PACKAGE.parent).as_posix(): file.read_bytes()
        for file in sorted(_PACKAGE.rglob("*"))
        if file.is_file() and _LEFT_OUT.isdisjoint(file.relative_to(_PACKAGE).parts)
    }
    for file in sorted(STARTER.rglob("*.md")):
        files[f"lessonbook/starter/{file.relative_to(STARTER).as_posix()}"] = file.read_bytes()
    for name in ("METADATA", "WHEEL", "entry_points.txt"):
        files[f"{info}/{name}"] = (installed.read_text(name) or "").encode()
    rows = [f"{name},sha256={_hash(content)},{len(content)}\n" for name, content in files.items()]
    files[f"{info}/RECORD"] = "".join([*rows, f"{info}/RECORD,,\n"]).encode()
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as wheel:
        for name, content in files.items():
            wheel.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return WHEEL_PATTERN.replace("*", f"{installed.version}-py3-none-any"), archive.getvalue()


def _hash(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
