"""Turns what the user gave as --env into an environment."""

import json
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from loaderkit.errors import LoaderkitError
from loaderkit.measure.launcher import Environment
from loaderkit.stacks import build, matrix


def resolve(name: str | None, progress: Callable[[str], None]) -> Environment:
    """A stack, built if need be; an interpreter; or a virtualenv or conda prefix."""
    if name is None:
        return Environment(sys.executable)
    stacks = {stack.name: stack for stack in matrix.load_stacks(matrix.find_config())}
    if name in stacks:
        build.ensure_built(stacks[name], progress)
        return Environment(str(stacks[name].interpreter), stacks[name].variables)
    path = Path(name).expanduser()
    interpreter = shutil.which(path / "bin" / "python") or shutil.which(os.path.expanduser(name))
    if not interpreter:
        raise LoaderkitError(
            f"unknown stack {name!r}, and there is no such file, interpreter or environment; "
            f"the stacks are: {', '.join(stacks)}"
        )
    interpreter = os.path.abspath(interpreter)  # a virtualenv's link must stay unresolved
    return Environment(interpreter, _conda_variables(Path(interpreter).parents[1]))


def _conda_variables(prefix: Path) -> dict[str, str]:
    """Those that `conda env config vars` has activation set."""
    state = prefix / "conda-meta" / "state"
    try:
        variables = json.loads(state.read_bytes()).get("env_vars", {}) if state.exists() else {}
    except ValueError as error:
        raise LoaderkitError(f"cannot read {state}: {error}") from None
    return {name: str(value) for name, value in variables.items() if value != "***unset***"}
