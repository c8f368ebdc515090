"""What all tools share: their corpus, their annotations, and one translation of failures."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, wraps
from pathlib import Path
from typing import Annotated, Any, TypeVar

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field

from lessonbook.corpus import Corpus
from lessonbook.errors import LessonsError
from lessonbook.records.secrets import Gate

Redact = Annotated[bool, Field(description="Mask secrets instead of refusing the text.")]
_Tool = TypeVar("_Tool", bound=Callable[..., BaseModel])


def described(text: str) -> Any:
    return Field(description=text)


class Answer(BaseModel):
    corpus: str = Field(description="The folder of the corpus that answered.")


@dataclass
class Context:
    repo: Path | None
    named_agent: str | None
    recorded: threading.Event = field(default_factory=threading.Event)  # brings a sync forward

    @cached_property
    def corpus(self) -> Corpus:
        return Corpus(self.repo)

    @cached_property
    def agent(self) -> str:
        return self.corpus.agent(self.named_agent)

    def fields(self, result: object) -> dict[str, Any]:
        return {"corpus": str(self.corpus.root), **vars(result)}


def tool(
    server: MCPServer, title: str, *, reads: bool = False, sends: bool = False
) -> Callable[[_Tool], None]:
    hints = ToolAnnotations(
        read_only_hint=reads, destructive_hint=False, idempotent_hint=reads, open_world_hint=sends
    )

    def register(function: _Tool) -> None:
        @wraps(function)
        def translated(**arguments: Any) -> BaseModel:
            try:
                return function(**arguments)
            except (LessonsError, OSError) as error:
                raise ToolError(_message(error)) from None

        server.tool(title=title, annotations=hints)(translated)

    return register


def _message(error: LessonsError | OSError) -> str:
    findings: Any = error.details.get("findings", ()) if isinstance(error, LessonsError) else ()
    lines = [str(error), *(f"- {each.message}" for each in findings if each.level == "error")]
    text = Gate().redact("\n".join(lines))
    return text.replace("--redact", "`redact`").replace("--allow-duplicate", "`allow_duplicate`")
