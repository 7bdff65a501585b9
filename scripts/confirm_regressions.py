"""Fails if a benchmark is slower at HEAD than at BASE in each of three runs.

    python scripts/confirm_regressions.py BASE [PATTERN]

One run of `asv continuous` raises false alarms on a shared machine; the same benchmark is seldom
unlucky three times.
"""

import re
import subprocess
import sys

RUNS = 3
FACTOR = "1.1"


def slower(base: str, patterns: set[str]) -> set[str]:
    command = [sys.executable, "-m", "asv", "continuous", "--factor", FACTOR, base, "HEAD"]
    command += [f"--bench={pattern}" for pattern in sorted(patterns)]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    print(done.stdout, flush=True)
    names = set(re.findall(r"^\| [+!] .*\| ([\w.]+\.track_\w+)", done.stdout, re.M))
    if done.returncode and not names:
        sys.exit("asv continuous failed")
    return names


def main(base: str, pattern: str = "Headline.track_time_per_item") -> None:
    suspects = slower(base, {pattern})
    for _ in range(RUNS - 1):
        suspects = suspects and suspects & slower(base, suspects)
    if suspects:
        sys.exit(f"Confirmed regressions: {', '.join(sorted(suspects))}")
    print("No confirmed regression")


if __name__ == "__main__":
    main(*sys.argv[1:])
