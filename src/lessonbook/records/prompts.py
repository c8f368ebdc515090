"""How the command line and the MCP server ask for the fields that make a lesson easy to find."""

ERRORS_HELP = (
    "Each message that it prints, letter for letter, but only the fixed words: "
    "no paths, names or numbers that would differ for someone else."
)
SYMPTOMS_HELP = (
    "Two to four ways in which someone who has the problem, and does not know its cause, "
    "would describe it. Use other words than the title's."
)
TAGS_HELP = "Every tool, language and library involved, by its usual name."
