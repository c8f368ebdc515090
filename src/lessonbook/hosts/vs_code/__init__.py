"""VS Code. It has no installation of its own: it runs Claude Code's and Copilot's hooks."""
