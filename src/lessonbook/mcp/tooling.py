"""What all tools share: their corpus, their answers, and one translation of failures."""

import inspect
import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property, wraps
from pathlib import Path
from typing import Annotated, Any, get_type_hints

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field, create_model

from lessonbook.actions import background
from lessonbook.actions.join import join_for_project
from lessonbook.api import Corpus
from lessonbook.corpus.checked_in import joined_root, naming_file
from lessonbook.errors import LessonsError
from lessonbook.mcp.arguments import fitted
from lessonbook.project import project_given
from lessonbook.records.lint import LintError
from lessonbook.records.secrets import Gate

Redact = Annotated[bool, Field(description="Mask secrets instead of refusing the text.")]

InProject = Annotated[
    str, Field(description="The folder that you work in, if it is not this server's.")
]


def described(text: str) -> Any:
    return Field(description=text)


@dataclass
class Context:
    repo: Path | None
    named_agent: str | None
    project: str | None = None
    url: str | None = None  # of the corpus that a project's own settings name
    recorded: threading.Event = field(default_factory=threading.Event)  # brings a sync forward

    @cached_property
    def api(self) -> Corpus:
        return self._open(self.project)

    def api_in(self, project: str) -> Corpus:
        """A server may have been started outside the folder in which its agent works."""
        return self._open(project) if project else self.api

    def api_for_call(self, project: str) -> Corpus:
        """Only a project's own server may have another corpus for another folder."""
        return self.api_in(project) if self.url else self.api

    def send_soon(self, api: Corpus) -> None:
        """The server keeps its own corpus synced, and no other."""
        self.recorded.set()
        if api is not vars(self).get("api") or api._local.fleet:
            background.send_soon(api._local)

    def _open(self, project: str | None) -> Corpus:
        root = self._checked_in(self.url, project) if self.url else self.repo
        return Corpus(root, agent=self.named_agent, project=project)

    @staticmethod
    def _checked_in(url: str, folder: str | None) -> Path:
        project = project_given(folder or ".")
        if not naming_file(project, url):
            raise LessonsError(
                f"This server is for the project whose settings name {url}, and "
                f"{project.name or 'this folder'} is another. Use the `lessons` command there."
            )
        return joined_root(project, url) or join_for_project(url, project)[0].root


class Server(MCPServer):
    """The library would drop an unknown argument, and answer a wrong one with a type error."""

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        schemas = {tool.name: tool.input_schema for tool in await self.list_tools()}
        try:
            arguments = fitted(arguments, schemas[name]) if name in schemas else arguments
        except LessonsError as error:
            raise ToolError(f"Nothing was done. {_message(error)}") from None
        return await super().call_tool(name, arguments, context)


@dataclass(frozen=True)
class Tools:
    server: MCPServer
    context: Context

    def add(
        self,
        title: str,
        *,
        reads: bool = False,
        sends: bool = False,
        omit: Collection[str] = (),
        unused: Callable[[dict[str, Any]], list[str]] = lambda given: [],
    ) -> Callable[[Callable[..., object]], None]:
        """A tool answers with `corpus` and the fields of its result, apart from `omit`.

        `unused` gives a warning for the arguments of a call that do not apply to it.
        """
        hints = ToolAnnotations(
            read_only_hint=reads,
            destructive_hint=False,
            idempotent_hint=reads,
            open_world_hint=sends,
        )

        def register(function: Callable[..., object]) -> None:
            signature = inspect.signature(function)
            answer = _answer_type(signature.return_annotation, omit)

            @wraps(function, assigned=("__name__", "__doc__"))
            def call(**arguments: Any) -> BaseModel:
                try:
                    api = self.context.api_for_call(arguments.get("project", ""))
                    result = function(**arguments)
                except (LessonsError, OSError) as error:
                    raise ToolError(_message(error)) from None
                if not reads and not sends:
                    self.context.send_soon(api)
                fields = vars(result)
                given = {n: v for n, v in arguments.items() if v != signature.parameters[n].default}
                if warnings := unused(given):
                    fields = fields | {"warnings": (*warnings, *fields["warnings"])}
                return answer(corpus=str(api.root), **fields)

            call.__signature__ = signature.replace(return_annotation=answer)  # type: ignore[attr-defined]
            self.server.tool(title=title, annotations=hints)(call)

        return register


def _answer_type(result: type, omit: Collection[str]) -> type[BaseModel]:
    fields: dict[str, Any] = {"corpus": (str, described("The folder of the corpus that answered."))}
    fields |= {
        name: (kind, ...) for name, kind in get_type_hints(result).items() if name not in omit
    }
    return create_model(result.__name__, **fields)


def _message(error: LessonsError | OSError) -> str:
    findings = error.findings if isinstance(error, LintError) else ()
    lines = [str(error), *(f"- {each.message}" for each in findings if each.level == "error")]
    return Gate().redact("\n".join(lines))
