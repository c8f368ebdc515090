# Written by `lessons install`, which replaces it.
name: lessons
version: "1"
description: Shows the shared lesson for a command that failed
