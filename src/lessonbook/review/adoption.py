"""Taking over a proposal that its agent sent from another node."""

from dataclasses import replace

from lessonbook.errors import LessonsError
from lessonbook.git import objects
from lessonbook.git.objects import Person
from lessonbook.git.runner import Git
from lessonbook.records.layout import path_fault
from lessonbook.review.backend import agent_of
from lessonbook.review.changes import records_of
from lessonbook.review.drafts import Drafts
from lessonbook.review.merge import branch_point, text_at
from lessonbook.review.outbox import OutboxItem, digest
from lessonbook.review.proposal_files import is_retraction, proposed_files
from lessonbook.review.result import as_change
from lessonbook.text import one_line


def adopted_item(
    git: Git, tip: str, id: str, commit: str, url: str | None, author: Person
) -> OutboxItem:
    """The outbox item that would have sent this commit."""
    base, files = branch_point(git, tip, commit), proposed_files(git, tip, commit)
    if any(not blob or not blob.is_file or path_fault(path) for path, blob in files.items()):
        raise LessonsError(
            f"{id} deletes files or holds odd ones. Change it on its branch with git."
        )
    changes = [as_change(git, commit, path, text_at(git, base, path)) for path in files]
    first = objects.commits_since(git, tip, commit)[0]
    body = f"\n\n{first.message.partition(chr(10))[2].strip()}".rpartition("\n\nAgent: ")[0].strip()
    return OutboxItem(
        id,
        "retraction" if is_retraction(records_of(changes)) else "change",
        one_line(first.subject),
        body,
        agent_of(first),
        author.name,
        author.email,
        tuple(replace(change, delivered=change.text) for change in changes),
        since=base,
        state="sent",
        commits=(commit,),
        built=True,
        url=url,
    )


def with_drafts(item: OutboxItem, drafts: Drafts) -> OutboxItem:
    """Make a draft of each file that has none, as it was proposed."""
    changes = []
    for change in item.changes:
        file = drafts.file(change.path)
        if not file.exists():
            typed = digest(change.content)
            change = replace(change, source=str(file.resolve()), typed=typed)
            drafts.keep_copy(change, change.content, ())
        changes.append(change)
    return replace(item, changes=tuple(changes))
