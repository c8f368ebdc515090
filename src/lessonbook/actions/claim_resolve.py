"""`claim resolve`: proposing the value that settles a divergence."""

import hashlib

from lessonbook.actions.claim import admitted_pair, fleet_claims
from lessonbook.actions.drafts import published_text
from lessonbook.actions.propose import Proposed, required_reason, submit
from lessonbook.corpus.local import LocalCorpus
from lessonbook.records.compose import today
from lessonbook.records.layout import path_of, slug
from lessonbook.records.writer import render
from lessonbook.review.outbox import Change, OutboxItem
from lessonbook.text import one_line


def resolve_claim(
    corpus: LocalCorpus,
    agent: str,
    key: str,
    value: str,
    why: str,
    *,
    direct: bool = False,
    redact: bool = False,
) -> Proposed:
    key, value = admitted_pair(corpus, key, value, redact=redact)
    why = required_reason(corpus.gate.admit(why, "the reason", redact=redact))
    earlier = fleet_claims(corpus).decision(key)
    title = one_line(f"{key} is {value}")
    fields = {"title": title, "key": key, "value": value, "author": agent, "created": today()}
    base = published_text(corpus, earlier) if earlier else None
    change = Change(path_of(decision_id(corpus, key)), render(fields, why), base)
    item = OutboxItem(
        "", "change", f"Decide that {title}", why, agent, changes=(change,), direct=direct
    )
    return submit(corpus, item)


def decision_id(corpus: LocalCorpus, key: str) -> str:
    """One file for each key, so that two decisions on it meet in review."""
    if existing := fleet_claims(corpus).decision(key):
        return existing.id
    return f"decision:{slug(key) or 'key'}-{hashlib.sha256(key.encode()).hexdigest()[:6]}"
