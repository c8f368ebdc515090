"""The way into the reviewed lane: drafts, proposals, the outbox and intake."""
