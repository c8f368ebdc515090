"""How often each command has worked and failed in a project. Only a bad one earns a warning."""

from lessonbook.hub.harvest.ledger import Ledger, short_key
from lessonbook.shell.triggers import trigger_for


def count_outcome(ledger: Ledger, project: str, command: str, *, worked: bool) -> None:
    if trigger := trigger_for(command):
        key = short_key(project, trigger)
        ledger.put("balance", key, (ledger.get("balance", key) or 0) + (1 if worked else -1))


def usually_fails(ledger: Ledger, project: str, command: str) -> bool:
    return bool((ledger.get("balance", short_key(project, trigger_for(command))) or 0) < 0)
