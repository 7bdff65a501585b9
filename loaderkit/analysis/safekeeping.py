"""Keeps stored results safe from asv, which truncates a file and then writes it in place.

Just before such a write, the old file moves to NAME.previous. `settle` later drops that copy if
the new file is whole, and puts it back if not. Call these only while holding the results lock.
"""

import json
import shutil
from collections.abc import Iterable
from pathlib import Path

PREVIOUS = ".previous"
KEEP = ".keep"
DAMAGED = ".damaged"


def before_write(path: Path) -> None:
    if path.exists():
        path.replace(f"{path}{PREVIOUS}")


def keep(path: Path) -> None:
    """Have `settle` put back today's content, whatever is written in between."""
    if path.exists() and not Path(f"{path}{KEEP}").exists():
        shutil.copyfile(path, f"{path}.tmp")
        Path(f"{path}.tmp").replace(f"{path}{KEEP}")


def settle(results_dir: Path, others: Iterable[Path] = ()) -> list[Path]:
    """Finish or undo the writes in `results_dir` and to `others`; returns the files restored."""
    restored = []
    copies = [*results_dir.rglob(f"*{PREVIOUS}"), *(Path(f"{p}{PREVIOUS}") for p in others)]
    for copy in filter(Path.exists, copies):
        path = copy.with_suffix("")
        if _is_whole(path):
            copy.unlink()
        else:
            copy.replace(path)
            restored.append(path)
    for copy in results_dir.rglob(f"*{KEEP}"):
        copy.replace(copy.with_suffix(""))
    return restored


def set_aside(path: Path) -> None:
    """Rename a damaged file so that asv passes over it. An earlier one is never replaced."""
    target, count = Path(f"{path}{DAMAGED}"), 1
    while target.exists():
        count += 1
        target = Path(f"{path}.{count}{DAMAGED}")
    path.rename(target)


def set_aside_files(results_dir: Path) -> list[Path]:
    return sorted(results_dir.rglob(f"*{DAMAGED}"))


def _is_whole(path: Path) -> bool:
    try:
        json.loads(path.read_bytes())
    except (OSError, ValueError):
        return False
    return True
