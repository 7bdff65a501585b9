"""The thread pools that a process really has, and the variables that shape them."""

from __future__ import annotations

import os
import re
import sys
from typing import Any, Mapping

VARIABLE = re.compile(
    r"(OMP|GOMP|KMP|MKL|OPENBLAS|GOTO|BLIS|NUMEXPR|TF_NUM|XLA|MALLOC)_\w+|LD_PRELOAD"
)
#: Where the launcher puts its own threadpoolctl, for environments that have none.
SPARE_FOLDER = "spare"
# Now, since a user's loader runs in their folder.
_SPARE_PATH = os.path.abspath(SPARE_FOLDER)


def limited_to(count: int) -> dict[str, str]:
    """The variables that size the BLAS and OpenMP pools of a process that has yet to start."""
    return {f"{pool}_NUM_THREADS": str(count) for pool in ("OMP", "MKL", "OPENBLAS")}


def variables(environment: Mapping[str, str]) -> dict[str, str]:
    """A value that may hold a path is not kept."""
    names = sorted(filter(VARIABLE.fullmatch, environment))
    return {name: "(set)" if "/" in environment[name] else environment[name] for name in names}


def pools() -> list[dict[str, Any]] | None:
    """The BLAS and OpenMP libraries loaded in this process; None if that cannot be told."""
    sys.path.append(_SPARE_PATH)
    try:
        from threadpoolctl import threadpool_info
    except (ImportError, SyntaxError):  # the spare may be too new for this Python
        return None
    found = [
        {
            "library": pool["internal_api"],
            "file": os.path.basename(pool["filepath"]),
            "version": pool["version"],
            "threads": pool["num_threads"],
        }
        for pool in threadpool_info()
    ]
    return sorted(found, key=lambda pool: pool["file"]) + _inside_torch()


def _inside_torch() -> list[dict[str, Any]]:
    """torch's wheels link MKL statically, where threadpoolctl cannot see it."""
    torch = sys.modules.get("torch")
    if not torch:
        return []
    counts = [
        ("torch", torch.__version__, torch.get_num_threads()),
        ("torch interop", torch.__version__, torch.get_num_interop_threads()),
    ]
    report = torch.__config__.parallel_info()
    mkl = re.search(r"Kernel Library Version (\S+).*mkl_get_max_threads\(\) : (\d+)", report, re.S)
    if mkl:
        counts.append(("mkl", mkl.group(1), int(mkl.group(2))))
    return [
        {"library": library, "file": "torch", "version": str(version), "threads": count}
        for library, version, count in counts
    ]
