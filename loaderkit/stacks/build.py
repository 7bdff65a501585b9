"""Builds a stack's virtualenv with one pip call, and verifies it against the pins."""

import os
import shutil
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from loaderkit.errors import LoaderkitError
from loaderkit.measure.fingerprint import installed_packages
from loaderkit.measure.keeper import kept
from loaderkit.stacks.interpreters import provide_python
from loaderkit.stacks.matrix import Stack

#: What asv and the monitor need in every stack.
HARNESS = ("asv-runner==0.3.2", "psutil", "threadpoolctl")
#: virtualenv brings its own; pip replaces them only when a package depends on them.
SEEDED = ("pip", "setuptools", "wheel")
VIRTUALENV = (sys.executable, "-B", "-m", "virtualenv", "--no-periodic-update")

Progress = Callable[[str], None]


def is_built(stack: Stack) -> bool:
    return _stamp(stack).is_file() and stack.interpreter.exists()


def ensure_built(stack: Stack, progress: Progress) -> None:
    """Leave the stack's virtualenv matching its row, or raise the reason why it cannot."""
    try:
        pins, constraints = _requirements(stack)
        recipe = "\n".join(map(str, [stack.python, *HARNESS, *pins, *constraints]))
        if is_built(stack) and _stamp(stack).read_text() == recipe:
            drift = _mismatches(stack, pins, constraints)
            if not drift:
                return
            progress(f"{stack.name} no longer matches its pins: {'; '.join(drift)}")
        progress(f"Building stack {stack.name}")
        _install(stack, pins, constraints, progress)
        if wrong := _mismatches(stack, pins, constraints):
            raise LoaderkitError("; ".join(wrong))
        _stamp(stack).write_text(recipe)
    except (LoaderkitError, OSError, InvalidRequirement) as error:
        raise LoaderkitError(f"stack {stack.name} failed to build: {error}") from None


def site_packages(stack: Stack) -> Path:
    return next(stack.prefix.glob("lib/python*/site-packages"))


def _stamp(stack: Stack) -> Path:
    return stack.prefix / "recipe.txt"


def _requirements(stack: Stack) -> tuple[list[Requirement], list[Requirement]]:
    """The row's pins, and the constraints on packages that the row does not pin."""
    pins = [Requirement(f"{package}=={version}") for package, version in stack.pins.items()]
    pinned = {canonicalize_name(pin.name) for pin in pins}
    text = stack.constraints.read_text("utf-8-sig") if stack.constraints else ""
    lines = (line.partition("#")[0].strip() for line in text.splitlines())
    constraints = [Requirement(line) for line in lines if line]
    return pins, [c for c in constraints if canonicalize_name(c.name) not in pinned]


def _mismatches(stack: Stack, pins: list[Requirement], constraints: list[Requirement]) -> list[str]:
    installed = installed_packages([str(site_packages(stack))])
    wrong = []
    for wanted in [*pins, *(c for c in constraints if c.name not in SEEDED)]:
        package = installed.get(canonicalize_name(wanted.name))
        if package is None:
            if wanted in pins:
                wrong.append(f"{wanted} is not installed")
        elif not wanted.specifier.contains(package["version"], prereleases=True):
            wrong.append(f"{wanted} is pinned but {package['version']} is installed")
    return wrong


def _install(
    stack: Stack, pins: list[Requirement], constraints: list[Requirement], progress: Progress
) -> None:
    python = provide_python(stack.python, progress)
    shutil.rmtree(stack.prefix, ignore_errors=True)
    run([*VIRTUALENV, "--python", python, stack.prefix], progress)
    constraints_file = stack.prefix / "constraints.txt"
    constraints_file.write_text("".join(f"{constraint}\n" for constraint in constraints))
    pip = [stack.interpreter, "-m", "pip", "install", "--no-input", "--no-user"]
    pip += ["--constraint", constraints_file.as_uri()]
    late = [pin for pin in pins if pin.name in stack.overrides]
    run([*pip, *HARNESS, *(pin for pin in pins if pin not in late)], progress)
    if late:  # pip refuses a conflict within one call, and only warns of one across calls
        run([*pip, *late], progress)


def run(command: Iterable[object], progress: Progress, **extra_variables: str) -> list[str]:
    """Run pip or the like, and return its last lines."""
    # With PYTHONPATH set, pip would take packages from outside the stack as installed.
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    tail: deque[str] = deque(maxlen=15)
    with kept(
        [str(word) for word in command],
        env={**variables, **extra_variables},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as process:
        assert process.stdout
        for raw in process.stdout:
            line = raw.decode(errors="replace").rstrip()
            if line.startswith(("Collecting", "Installing collected")):
                progress("  " + line.partition(" (from")[0].partition(":")[0])
            elif line and not line.lstrip().startswith(("WARNING", "Downloading", "Using cached")):
                tail.append(line)
        if process.wait():
            raise LoaderkitError("\n".join(["", *tail]))
    return list(tail)
