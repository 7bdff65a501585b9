import functools
import json
import os
import subprocess
import sys
from pathlib import Path

import hypothesis
import pytest

from loaderkit.stacks.resolve import resolve

ROOT = Path(__file__).parents[1]
LOADERKIT = str(Path(sys.executable).with_name("loaderkit"))
#: One short process a case: the tests check behaviour, never speed.
QUICK = ["--processes", "1", "--seconds", "0.1", "--no-ceilings"]

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60)
hypothesis.settings.load_profile("seeded")


@functools.cache
def stack(name):
    """The stack's environment, built on first use."""
    return resolve(name, print)


@pytest.fixture(scope="session", autouse=True)
def _own_cache():
    # In the checkout rather than in /tmp, which may be a tmpfs that cannot be evicted.
    os.environ["LOADERKIT_CACHE"] = str(ROOT / ".asv" / "test-cache")


def loaderkit(*words, env=None, prefix=()):
    command = [*prefix, LOADERKIT, *map(str, words)]
    variables = {**os.environ, **(env or {})}
    return subprocess.run(command, capture_output=True, text=True, env=variables, timeout=900)


def cases(*words, **options):
    """The cases of a quick `loaderkit run`, which must succeed."""
    done = loaderkit("run", *QUICK, "--json", *words, **options)
    assert done.returncode == 0, done.stderr + done.stdout
    return json.loads(done.stdout)["cases"]


def refusal(*words, **options):
    """The message of a `loaderkit run` that must be refused."""
    done = loaderkit("run", *QUICK, *words, **options)
    assert done.returncode == 2
    assert "Traceback" not in done.stderr + done.stdout
    return done.stderr + done.stdout


def codes(case):
    return {finding["code"] for finding in case["findings"]}


@pytest.fixture
def inside(tmp_path):
    """Call a function of tests/in_stack in a stack, and return what it returns."""

    def call(name, function, *arguments):
        module, function = function.split(".")
        script = (
            f"import json, os, {module}; value = {module}.{function}(*{arguments!r}); "
            "open('value.json', 'w').write(json.dumps(value)); import psutil; "
            "[child.kill() for child in psutil.Process().children(True)]; os._exit(0)"
        )
        path = os.pathsep.join([str(ROOT), str(ROOT / "tests" / "in_stack")])
        variables = {**os.environ, "PYTHONPATH": path, "NO_GCE_CHECK": "true"}
        command = [stack(name).interpreter, "-c", script]
        subprocess.run(command, cwd=tmp_path, env=variables, check=True, timeout=600)
        return json.loads((tmp_path / "value.json").read_text())

    return call
