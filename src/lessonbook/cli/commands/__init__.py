"""A module for each command, with its name.

It defines `command`, or else `SUBCOMMANDS` and a docstring that is their common help.
"""
