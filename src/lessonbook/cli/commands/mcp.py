from lessonbook.cli.options import CorpusUrl
from lessonbook.cli.session import Session


def command(session: Session, corpus: CorpusUrl = None) -> None:
    """Serve the corpus to an agent over MCP on stdio, and keep it synced."""
    from lessonbook.mcp import serve

    serve(session.repo, session.named_agent, session.project, corpus)
