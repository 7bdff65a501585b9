"""The `loaderkit` command: parses, calls, prints."""

import signal
import sys

import typer

from loaderkit.cli import diagnose, repository, run
from loaderkit.cli.common import say
from loaderkit.errors import LoaderkitError

app = typer.Typer(
    help="How fast ML data loading and RL training loops should be, and why yours is slower.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
app.command("list")(repository.list_)
for command in (run.run, diagnose.compare, diagnose.envdiff, diagnose.bisect, diagnose.blame):
    app.command()(command)
app.command()(repository.check)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a scheduler's Ctrl-C
    try:
        app()
    except (LoaderkitError, OSError) as error:
        say(f"error: {error}")
        sys.exit(2)
