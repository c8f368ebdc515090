"""A shared memory of failures for fleets of AI agents, kept in Git."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:  # type checkers cannot read the table below
    from lessonbook.actions.brief_results import Brief as Brief
    from lessonbook.actions.brief_results import BriefItem as BriefItem
    from lessonbook.actions.brief_results import News as News
    from lessonbook.actions.drafts import Drafted as Drafted
    from lessonbook.actions.feedback import Recorded as Recorded
    from lessonbook.actions.gaps import Gap as Gap
    from lessonbook.actions.gaps import Gaps as Gaps
    from lessonbook.actions.history import History as History
    from lessonbook.actions.history import Reader as Reader
    from lessonbook.actions.history import Remark as Remark
    from lessonbook.actions.history import Version as Version
    from lessonbook.actions.intake import Filed as Filed
    from lessonbook.actions.memory import Memory as Memory
    from lessonbook.actions.new import Written as Written
    from lessonbook.actions.preflight import PreflightWarning as PreflightWarning
    from lessonbook.actions.propose import DuplicateError as DuplicateError
    from lessonbook.actions.propose import Proposed as Proposed
    from lessonbook.actions.show import HardToFind as HardToFind
    from lessonbook.actions.show import Listed as Listed
    from lessonbook.actions.show import Shown as Shown
    from lessonbook.actions.sources import Source as Source
    from lessonbook.actions.sources import Sources as Sources
    from lessonbook.actions.status import Retracted as Retracted
    from lessonbook.actions.status import Status as Status
    from lessonbook.actions.sync import OutboxState as OutboxState
    from lessonbook.actions.sync import SyncReport as SyncReport
    from lessonbook.actions.withdraw import Discarded as Discarded
    from lessonbook.actions.withdraw import Retraction as Retraction
    from lessonbook.api import Corpus as Corpus
    from lessonbook.errors import ConflictError as ConflictError
    from lessonbook.errors import LessonsError as LessonsError
    from lessonbook.errors import NotFoundError as NotFoundError
    from lessonbook.errors import OfflineError as OfflineError
    from lessonbook.errors import RefusedError as RefusedError
    from lessonbook.errors import SecretError as SecretError
    from lessonbook.failures.reading import Failure as Failure
    from lessonbook.failures.reading import read_failure as read_failure
    from lessonbook.files import BusyError as BusyError
    from lessonbook.journal.claims import Claim as Claim
    from lessonbook.journal.claims import Comparison as Comparison
    from lessonbook.journal.claims import KeyedClaims as KeyedClaims
    from lessonbook.records.lint import Finding as Finding
    from lessonbook.records.lint import LintError as LintError
    from lessonbook.review.drafts import Draft as Draft
    from lessonbook.review.inspection import Duplicate as Duplicate
    from lessonbook.search.hits import Hit as Hit
    from lessonbook.search.hits import SearchResult as SearchResult

_NAMES_BY_MODULE = {
    "actions.brief_results": "Brief BriefItem News",
    "actions.drafts": "Drafted",
    "actions.gaps": "Gap Gaps",
    "actions.history": "History Reader Remark Version",
    "actions.intake": "Filed",
    "actions.memory": "Memory",
    "actions.new": "Written",
    "actions.preflight": "PreflightWarning",
    "actions.propose": "DuplicateError Proposed",
    "actions.feedback": "Recorded",
    "actions.show": "HardToFind Listed Shown",
    "actions.sources": "Source Sources",
    "actions.status": "Retracted Status",
    "actions.sync": "OutboxState SyncReport",
    "actions.withdraw": "Discarded Retraction",
    "api": "Corpus",
    "errors": "ConflictError LessonsError NotFoundError OfflineError RefusedError SecretError",
    "failures.reading": "Failure read_failure",
    "files": "BusyError",
    "journal.claims": "Claim Comparison KeyedClaims",
    "records.lint": "Finding LintError",
    "review.drafts": "Draft",
    "review.inspection": "Duplicate",
    "search.hits": "Hit SearchResult",
}

if not TYPE_CHECKING:
    _MODULE_OF = {name: each for each, names in _NAMES_BY_MODULE.items() for name in names.split()}
    __all__ = sorted(_MODULE_OF)

    def __getattr__(name: str) -> object:
        """Each name is loaded on first use, so that the program decides what its start-up costs."""
        from importlib import import_module

        if name not in _MODULE_OF:
            raise AttributeError(f"module 'lessonbook' has no attribute {name!r}")
        return getattr(import_module(f"lessonbook.{_MODULE_OF[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
