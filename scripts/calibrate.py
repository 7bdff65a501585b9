"""How often `loaderkit compare` and `asv compare` are right, quiet and under load.

    python scripts/calibrate.py [--trials 40] [--asv-trials 10]

The work is hashing a buffer. B's is as large as A's, or 5% or 10% larger. Run nothing else.
"""

import argparse
import contextlib
import json
import multiprocessing
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from loaderkit.analysis import sequential
from loaderkit.cli.diagnose import BUDGET
from loaderkit.experiments import paired, targets
from loaderkit.measure import case, locks
from loaderkit.measure.launcher import Environment

SIZE = 100_000
#: Whether there is load, and B's time ÷ A's.
CONDITIONS = [(False, 1.0), (False, 1.05), (True, 1.0), (True, 1.1)]
WORK = """
import hashlib, os

BUFFER = b"x" * int(os.environ["SIZE"])

def time_hashing():
    hashlib.sha512(BUFFER)

def batches():
    while True:
        yield time_hashing()
"""


def with_loaderkit(folder: Path, factor: float) -> str:
    workload = targets.one_case(f"{folder}/benchmarks/work.py:batches", [])
    a, b = (Environment(sys.executable, {"SIZE": str(round(SIZE * f))}) for f in (1, factor))
    rules = paired.Rules(sequential.THRESHOLD, BUDGET, case.Timing(), lambda _: None)
    return paired.compare(workload, a, b, rules).verdict


def with_asv(folder: Path, factor: float) -> str:
    """One run after the other, with asv's own timing and statistics."""

    def asv(*words: str, size: float = SIZE) -> str:
        variables = {**os.environ, "SIZE": str(round(size)), "HOME": str(folder)}
        command = [sys.executable, "-m", "asv", *words]
        return subprocess.check_output(command, cwd=folder, env=variables, text=True)

    if not (folder / ".asv-machine.json").exists():
        asv("machine", "--yes")
    commits = subprocess.check_output(["git", "rev-list", "--reverse", "HEAD"], cwd=folder).split()
    before, after = (commit.decode() for commit in commits)
    for commit, size in ((before, SIZE), (after, SIZE * factor)):
        asv("run", "--python=same", "--record-samples", "--set-commit-hash", commit, size=size)
    table = asv("compare", "--factor", str(1 + sequential.THRESHOLD), before, after)
    (row,) = (line for line in table.splitlines() if "time_hashing" in line)
    return {"+": "slower", "-": "faster"}.get(row.split("|")[1].strip(), "unchanged")


def make_project(folder: Path) -> None:
    (folder / "benchmarks").mkdir()
    (folder / "benchmarks" / "__init__.py").touch()
    (folder / "benchmarks" / "work.py").write_text(WORK)
    config = {"version": 1, "project": "work", "repo": ".", "branches": ["HEAD"]}
    config["environment_type"] = "existing"
    (folder / "asv.conf.json").write_text(json.dumps(config))
    git = ["git", "-c", "user.name=calibrate", "-c", "user.email=calibrate@example.com"]
    for words in ("init", "commit --allow-empty -m a", "commit --allow-empty -m b"):
        subprocess.run([*git, *words.split()], cwd=folder, check=True, capture_output=True)


def burst(seed: int) -> None:
    """Busy and idle by turns, for 0.1 to 1 s each."""
    lengths = random.Random(seed)
    while True:
        end = time.monotonic() + lengths.uniform(0.1, 1)
        while time.monotonic() < end:
            pass
        time.sleep(lengths.uniform(0.1, 1))


@contextlib.contextmanager
def load(wanted: bool) -> Iterator[None]:
    """One bursting process for each core."""
    seeds = range(len(os.sched_getaffinity(0)) if wanted else 0)
    processes = [multiprocessing.Process(target=burst, args=[s], daemon=True) for s in seeds]
    for process in processes:
        process.start()
    yield
    for process in processes:
        process.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=40)
    parser.add_argument("--asv-trials", type=int, default=10)
    options = parser.parse_args()
    tools: dict[str, tuple[Callable[[Path, float], str], int]] = {
        "loaderkit": (with_loaderkit, options.trials),
        "asv": (with_asv, options.asv_trials),
    }
    locks.hold_machine(print)
    print("| Machine | B ÷ A | Tool | Verdicts | Median seconds |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        make_project(Path(folder))
        for loaded, factor in CONDITIONS:
            # The tools' trials are spread evenly over the same minutes.
            order = sorted(
                (n / count, tool) for tool, (_, count) in tools.items() for n in range(count)
            )
            trials: dict[str, list[tuple[str, float]]] = {}
            with load(loaded):
                for _, tool in order:
                    start = time.monotonic()
                    verdict = tools[tool][0](Path(folder), factor)
                    trials.setdefault(tool, []).append((verdict, time.monotonic() - start))
            for tool, outcomes in trials.items():
                counts = Counter(verdict for verdict, _ in outcomes).most_common()
                verdicts = ", ".join(f"{count} {verdict}" for verdict, count in counts)
                seconds = statistics.median(seconds for _, seconds in outcomes)
                machine = "under load" if loaded else "quiet"
                print(
                    f"| {machine} | {factor:.2f} | {tool} | {verdicts} | {seconds:.1f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
