"""The options and the output that the commands share."""

import json
import math
import sys
from typing import Annotated

import typer
from rich.console import Console

ENV_HELP = "A stack, an interpreter, or a virtualenv or conda prefix."
TARGET_HELP = "A workload's name, or file.py:function or module:function returning batches."


def not_nan(value: float | None) -> float | None:
    if value is not None and math.isnan(value):
        raise typer.BadParameter("it takes a number, not nan")
    return value


AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")]
Env = Annotated[str | None, typer.Option(help=ENV_HELP)]
Target = Annotated[str, typer.Argument(help=TARGET_HELP)]
Timeout = Annotated[
    float,
    typer.Option(
        min=0.1, max=10**6, callback=not_nan, help="Seconds for a set-up, a window or an epoch."
    ),
]


def console() -> Console:
    # Users' text is never markup, and a pipe has no width to wrap a table to.
    return Console(
        markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 140
    )


def print_json(content: object) -> None:
    print(json.dumps(content, indent=2))


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
