"""The days that a report covers."""

from dataclasses import dataclass
from datetime import date

from lessonbook.errors import LessonsError
from lessonbook.records.compose import today


@dataclass(frozen=True)
class Period:
    """Whole days in UTC, as YYYY-MM-DD. Both ends are included, and None leaves an end open."""

    since: str | None = None
    until: str | None = None

    @classmethod
    def between(cls, since: date | None, until: date | None, days: int | None = None) -> "Period":
        """Without `since`, it is `days` long, if that is given."""
        if days and not since:
            last = until or date.fromisoformat(today())
            since = date.fromordinal(max(1, last.toordinal() - days + 1))
        if since and until and since > until:
            raise LessonsError(f"--since {since} is later than --until {until}. Swap them.")
        return cls(since.isoformat() if since else None, until.isoformat() if until else None)

    @property
    def bounds(self) -> tuple[str, str]:
        """Two texts between which every timestamp of the period sorts."""
        return self.since or "", f"{self.until or ''}~"

    def holds(self, at: str | None) -> bool:
        first, last = self.bounds
        return at is not None and first <= at <= last
