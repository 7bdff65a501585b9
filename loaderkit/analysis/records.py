"""The side file of an asv result: fingerprints, raw measurements and reasons for skips.

docs/architecture.md gives the format.
"""

import copy
import hashlib
import json
import shutil
from pathlib import Path
from typing import Any

from loaderkit.errors import LoaderkitError

FORMAT = 1
SUFFIX = ".fingerprint"

Record = dict[str, Any]


def read(result_path: Path) -> Record:
    """Raises ValueError if the side file is damaged."""
    path = result_path.with_suffix(SUFFIX)
    if not path.exists():
        return {"format": FORMAT, "fingerprints": {}, "cases": {}}
    record: Record = json.loads(path.read_bytes())
    match record:
        case {"format": int(version)} if version > FORMAT:
            raise LoaderkitError(f"{path} was written by a newer loaderkit; update this one")
        case {"format": int(), "fingerprints": dict(), "cases": dict()}:
            return record
    raise ValueError("not a side file")


def case_key(benchmark: str, labels: dict[str, str]) -> str:
    return f"{benchmark}({', '.join(labels.values())})"


class Recorder:
    """Gathers the notes that the benchmarks leave during one asv command."""

    def __init__(self, notes: Path, append: bool) -> None:
        shutil.rmtree(notes, ignore_errors=True)
        notes.mkdir(parents=True)
        self._notes, self._append = notes, append
        self._before: dict[Path, Record] = {}

    def store_beside(self, result_path: Path) -> None:
        notes = self._notes / f"{result_path.stem}.jsonl"
        if not notes.exists():
            return
        if result_path not in self._before:
            self._before[result_path] = read(result_path)
        record = copy.deepcopy(self._before[result_path])
        fresh: set[str] = set()
        # The last piece is empty, or a line that a killed benchmark did not finish.
        for note in map(json.loads, notes.read_text().split("\n")[:-1]):
            key = case_key(note.pop("benchmark"), note["labels"])
            if key not in fresh and not self._append:
                record["cases"].pop(key, None)
            fresh.add(key)
            _add(record, key, note)
        _drop_unused_fingerprints(record)
        temporary = result_path.with_suffix(".tmp")
        temporary.write_text(_one_entry_a_line(record))
        temporary.replace(result_path.with_suffix(SUFFIX))


def _add(record: Record, key: str, note: dict[str, Any]) -> None:
    case = record["cases"].setdefault(key, {"samples": [], "measurements": []})
    case.pop("skipped", None)
    if "samples" in note:
        case["samples"].append(note.pop("samples"))
    if measurement := note.pop("measurement", None):
        fingerprint = measurement["fingerprint"]
        digest = hashlib.sha256(json.dumps(fingerprint, sort_keys=True).encode()).hexdigest()[:12]
        record["fingerprints"][digest] = fingerprint
        case["measurements"].append({**measurement, "fingerprint": digest})
    case.update(note)


def _drop_unused_fingerprints(record: Record) -> None:
    used = {m["fingerprint"] for case in record["cases"].values() for m in case["measurements"]}
    record["fingerprints"] = {digest: record["fingerprints"][digest] for digest in used}


def _one_entry_a_line(record: Record) -> str:
    """JSON that stays small and that git can diff."""

    def table(name: str) -> str:
        rows = (f"{json.dumps(k)}: {json.dumps(v)}" for k, v in sorted(record[name].items()))
        return f'"{name}": {{\n' + ",\n".join(rows) + "\n}"

    return f'{{"format": {FORMAT},\n{table("fingerprints")},\n{table("cases")}}}\n'
