"""The ``deapx`` command. A subcommand's module imports heavy libraries only when it runs."""

from deapx.cli.dispatch import main

__all__ = ["main"]
