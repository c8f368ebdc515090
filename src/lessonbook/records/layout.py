"""The files of a corpus: where each record lives, its id, and which files are not text."""

import hashlib
import os
import re
import unicodedata
from pathlib import Path

from lessonbook.errors import LessonsError
from lessonbook.records.model import Record
from lessonbook.text import MAX_RECORD_BYTES, decode

# A wheel carries the starter lessons; a source tree has them at its top level.
_IN_WHEEL = Path(__file__).resolve().parents[1] / "starter"
STARTER = _IN_WHEEL if _IN_WHEEL.is_dir() else _IN_WHEEL.parents[2] / "lessons"
FOLDERS = ("lessons", "skills", "decisions")
PAGE_SUFFIXES = (".md", ".mdx", ".markdown")
# Pages about a folder, which stand beside its records.
_NOT_PAGES = ("template", "contributing", "changelog", "license", "code_of_conduct")
SKILL_FILE = "SKILL.md"
_LONGEST_PATH = 200  # Windows allows 260 characters, with the folder of the clone
_UNUSABLE_NAMES = (
    (r"\.{0,2}|\.git|git~1", "is a name that git refuses to check out"),
    (r'.*[<>:"|?*\\].*', 'holds one of < > : " | ? * \\, which Windows does not allow'),
    (r".*[. ]", "ends in a dot or a space, which Windows does not allow"),
    (r"(con|conin\$|conout\$|prn|aux|nul|(com|lpt)[0-9¹²³]) *(\..*)?", "is a device on Windows"),
    (r"[^. ]{1,6}~[1-9](\.[^.]{1,3})?", "can be the short name of another file on Windows"),
)
_NOT_TEXT = "[\x00-\x08\x0e-\x1a\ufffd]"


def identify(path: str) -> tuple[str, str] | None:
    """The kind and id of the record at a corpus path such as `lessons/git/x.md`."""
    folder, _, rest = path.partition("/")
    stem, _, extension = rest.rpartition(".")
    if extension.lower() != "md" or "/." in path:
        return None
    parent, _, name = stem.rpartition("/")
    if folder == "skills":
        return ("skill", f"skill:{parent}") if parent and name.upper() == "SKILL" else None
    if name.lower() in ("readme", *_NOT_PAGES):
        return None
    if folder == "decisions":
        return "decision", f"decision:{stem}"
    return ("lesson", stem) if folder == "lessons" else None


def page_id(path: str) -> str | None:
    """The id of the page at a path in a folder of documents, where a README is one too."""
    stem, _, extension = path.rpartition(".")
    name = stem.rpartition("/")[2].lower()
    is_page = f".{extension.lower()}" in PAGE_SUFFIXES and name not in _NOT_PAGES
    return stem if name and is_page else None


def is_readme(id: str) -> bool:
    return id.rpartition("/")[2].lower() == "readme"


def is_for_agents(stem: str) -> bool:
    """Whether a page is one of those in which a project instructs coding agents."""
    return stem.lower().partition(".")[0] in ("agents", "claude", "gemini", "copilot-instructions")


def path_fault(path: str) -> str | None:
    """Why Linux, macOS or Windows could not check out a file of this name."""
    too_long = len(path.encode(errors="replace")) > 250 or len(path) > _LONGEST_PATH
    if too_long or not path.isprintable() or len(unicodedata.normalize("NFD", path)) > 255:
        return "Its name is too long or not printable."
    for name in path.split("/"):
        for pattern, why in _UNUSABLE_NAMES:
            if re.fullmatch(pattern, name, re.IGNORECASE):
                return f"`{name}` {why}."
    return None


def path_of(id: str) -> str:
    if id.startswith("skill:"):
        return f"skills/{id.removeprefix('skill:')}/SKILL.md"
    if id.startswith("decision:"):
        return f"decisions/{id.removeprefix('decision:')}.md"
    return f"lessons/{id}.md"


def record_folders(root: Path) -> dict[str, Path]:
    """The folders to read, by their name in a corpus path. Bare Markdown counts as lessons."""
    if (root / "lessons.toml").is_file() or (root / "lessons").is_dir():
        return {name: root / name for name in FOLDERS if not (root / name).is_symlink()}
    return {"lessons": root}


def slug(text: str, width: int = 50) -> str:
    """A name that is safe as a file on every system and in a branch."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    words = "-".join(re.findall("[a-z0-9]+", plain.lower()))
    return words if len(words) <= width else words[: width + 1].rpartition("-")[0] or words[:width]


def domain_folder(domain: str) -> str:
    name = slug(domain) or "general"
    return f"{name}-domain" if path_fault(name) else name  # such as `aux`


def random_id(length: int = 12) -> str:
    return os.urandom(length // 2).hex()


def new_lesson_id(domain: str, title: str, uid: str) -> str:
    return f"{domain_folder(domain)}/{slug(title) or 'lesson'}-{slug(uid)[:6] or random_id(6)}"


def is_asset(path: str, content: bytes) -> bool:
    """Whether a skill's file travels byte for byte. Pages and scripts get Unix line ends."""
    if not path.startswith("skills/") or path.lower().endswith(".md"):
        return False
    try:
        text = decode(content)
    except LessonsError:
        return True
    return "\0" in text or (text.encode() != content and not text.startswith("#!"))


def comparable_text(path: str, content: bytes) -> str:
    """A file's text, or for an asset one line that differs whenever the asset does."""
    if not is_asset(path, content):
        return decode(content)
    if len(content) > MAX_RECORD_BYTES:
        raise LessonsError("It is over the limit of 1 MiB a file. Make it smaller, or link to it.")
    return f"asset {hashlib.sha256(content).hexdigest()}\n"


def is_binary(content: bytes) -> bool:
    """Whether much of it is not text. A few stray bytes must not keep a script out of a diff."""
    return len(re.findall(_NOT_TEXT, content.decode(errors="replace"))) * 10 > len(content)


def readable_parts(content: bytes) -> str:
    """The runs of ASCII in any file, also in UTF-16, in which to look for secrets."""
    # Compressed data holds shorter runs by chance, and some of those read as `pw=value`.
    return b"\n".join(re.findall(rb"[\t\r\n -~]{12,}", content.replace(b"\0", b""))).decode()


def is_starter(record: Record) -> bool:
    """Whether it is one of the lessons that come with the tool, or a corpus's copy of one."""
    name = record.id.removeprefix(f"{record.source_name}:")
    return os.path.isfile(f"{STARTER}/{name}.md")  # noqa: PTH113 (this one never raises)
