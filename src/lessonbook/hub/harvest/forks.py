"""Which sessions descend from one another, where a fork's transcript names only its parent."""

from collections.abc import Iterable

from lessonbook.hub.harvest.ledger import Ledger, short_key


def note_forks(ledger: Ledger, forks: Iterable[tuple[str, str]]) -> None:
    """Each is a session and its parent."""
    for pair in forks:
        for one, other in (pair, pair[::-1]):
            known = ledger.get("fork", short_key(one)) or []
            if other not in known:
                ledger.put("fork", short_key(one), [*known, other])
    ledger.database.commit()


def family_of(ledger: Ledger, session: str) -> set[str]:
    """The session, and all that are joined to it by forks, in either direction."""
    family, waiting = {session}, [session]
    while waiting:
        new = set(ledger.get("fork", short_key(waiting.pop())) or ()) - family
        family |= new
        waiting += new
    return family
