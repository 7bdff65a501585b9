"""What makes stored results unfit to publish."""

import re
import socket
from collections.abc import Iterator
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, Specifier
from packaging.utils import canonicalize_name

from loaderkit.analysis import records, safekeeping, stored
from loaderkit.analysis.stored import Result
from loaderkit.measure import hardware, pagecache

LEAST_PROCESSES = 3
#: asv's rank test cannot reach its level with fewer.
LEAST_SAMPLES = 10
LEAKS = {
    "a path": r"(?<![\w.)/-])(?!/dev/shm)/[\w.-]+/[\w.-]+|~/|\b[A-Z]:\\\\",
    "an address": r"\w://|\b\d{1,3}(\.\d{1,3}){3}:\d|\b[\w-]+\.(com|org|net|edu|io|local|internal)\b",
}


def find(results_dir: Path, results: list[Result]) -> list[str]:
    """One line for each fault, which names the file."""
    faults = [f"{path.relative_to(results_dir)}: {fault}" for path, fault in _of_files(results_dir)]
    if not results:
        faults.append("there are no results")
    for result in results:
        name = f"{result.machine}/{result.commit}-{result.stack}.json"
        case = records.case_key(result.benchmark, result.labels)
        faults += [f"{name}: {case} {fault}" for fault in _of_case(result)]
        faults += [f"{name}: {fault}" for fault in _of_fingerprints(result)]
    return list(dict.fromkeys(faults))


def _of_files(results_dir: Path) -> Iterator[tuple[Path, str]]:
    for path in [*stored.damaged_files(results_dir), *safekeeping.set_aside_files(results_dir)]:
        yield path, "is damaged"
    needed = [results_dir / "benchmarks.json"]
    needed += [folder / "machine.json" for folder in results_dir.iterdir() if folder.is_dir()]
    needed += [path.with_suffix(".json") for path in results_dir.glob(f"*/*{records.SUFFIX}")]
    yield from ((path, "is missing") for path in sorted(needed) if not path.exists())
    host = socket.gethostname()
    # A plain word, such as `torch`, may be a host's name and much else.
    host = rf'"machine": "{host}"' if host.isalpha() else rf"(?<![\w.-]){re.escape(host)}(?![\w-])"
    for path in sorted(filter(Path.is_file, results_dir.rglob("*"))):
        text = path.read_text("utf-8", "replace")
        for kind, pattern in {**LEAKS, "this host's name": host}.items():
            if match := re.search(pattern, text):
                yield path, f"holds {kind}: {text[match.start() : match.end() + 20]!r}"
        for name in set(re.findall(r'"machine": "(.*?)"', text)) - {path.parent.name}:
            yield path, f"names another machine than its folder, perhaps a host: {name!r}"


def _of_case(result: Result) -> Iterator[str]:
    if result.skipped:
        return
    if not result.estimate:
        yield "failed"
    elif not result.samples or (result.benchmark.endswith(stored.RATE) and not result.measurements):
        yield "has no fingerprint: its side file is missing, or is of another run"
    elif len(result.samples) < LEAST_PROCESSES:
        yield f"has too few samples: {len(result.samples)} processes, not {LEAST_PROCESSES}"
    elif result.measurements and (count := sum(map(len, result.samples))) < LEAST_SAMPLES:
        yield f"has too few samples: {count}, not {LEAST_SAMPLES}"
    cache = "cold" if result.params.get("resource") == "storage" else result.params.get("cache")
    for measurement in result.measurements:
        epochs = [measurement.opening, *measurement.blocks]
        for block in {"cold": epochs, "natural": epochs[:1]}.get(cache or "", []):
            if (block.storage_share or 0) < pagecache.COLD_AT_LEAST:
                yield f"is cold, yet {1 - (block.storage_share or 0):.0%} came from the page cache"
                return


def _of_fingerprints(result: Result) -> Iterator[str]:
    for fingerprint in {id(m.fingerprint): m.fingerprint for m in result.measurements}.values():
        installed = {name: entry["version"] for name, entry in fingerprint["packages"].items()}
        installed["python"] = fingerprint["python"]
        for name, pin in result.pins.items():
            version = installed.get(canonicalize_name(name))
            if not version or not _admits(f"{pin}.*" if name == "python" else pin, version):
                yield f"pins {name} {pin}, but was measured with {version or 'none'}"
        if (machine := hardware.machine_name(fingerprint["hardware"])) != result.machine:
            yield f"was measured on other hardware, and belongs in {machine}"


def _admits(pin: str, version: str) -> bool:
    try:
        return Specifier(f"=={pin}").contains(version, prereleases=True)
    except (InvalidSpecifier, ValueError):
        return pin == version
