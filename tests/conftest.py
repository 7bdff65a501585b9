import functools
import json
import os
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import hypothesis
import pytest

from loaderkit.analysis import stored
from loaderkit.stacks.resolve import resolve

ROOT = Path(__file__).parents[1]
LOADERKIT = str(Path(sys.executable).with_name("loaderkit"))
LOADERS = ROOT / "tests" / "loaders.py"
#: One for each of xdist's workers, or they would wait for each other's lock.
CACHE = ROOT / ".asv" / "test-cache" / os.environ.get("PYTEST_XDIST_WORKER", "gw0")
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
    os.environ["LOADERKIT_CACHE"] = str(CACHE)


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


@pytest.fixture(scope="session")
def results():
    return stored.load(ROOT / "results")


def package_files(name, version, milliseconds, requires=()):
    """A package whose `work` sleeps."""
    info = f"{name}-{version}.dist-info"
    needs = "".join(f"Requires-Dist: {each}\n" for each in requires)
    files = {
        f"{name}/__init__.py": f"import time\ndef work(): time.sleep({milliseconds} / 1000)\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    return {**files, f"{info}/RECORD": "".join(f"{f},,\n" for f in [*files, f"{info}/RECORD"])}


def wheel(folder, name, version, milliseconds, requires=()):
    folder.mkdir(exist_ok=True)
    path = folder / f"{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for file, text in package_files(name, version, milliseconds, requires).items():
            archive.writestr(file, text)
    return path


@pytest.fixture
def environment(tmp_path):
    """Make a virtualenv. Each keyword is a package: its version, milliseconds and requirements."""

    def make(name, variables=None, **packages):
        prefix = tmp_path / name
        venv.create(prefix, symlinks=True)
        (site,) = prefix.glob("lib/python*/site-packages")
        (site / "variables.pth").write_text(f"import os; os.environ.update({variables or {}})\n")
        for package, details in {"steady": ("1", 0), **packages}.items():
            for file, text in package_files(package, *details).items():
                (site / file).parent.mkdir(exist_ok=True)
                (site / file).write_text(text)
        return prefix

    return make
