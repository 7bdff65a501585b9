"""The transitions, and the Reverb tables that hold them."""

from __future__ import annotations

import subprocess
import sys
from typing import Any, Iterable

SLOTS = 1_000_000
LAYOUTS = ("columns", "packed")
#: Where each column lies in a packed transition. A plain index gives a scalar.
COLUMNS: dict[str, Any] = {
    "observation": slice(0, 87),
    "action": slice(87, 95),
    "reward": 95,
    "discount": 96,
    "next_observation": slice(97, 184),
}
WIDTH = 184
TRANSITION_BYTES = 4 * WIDTH
#: A generous allowance for a transition with its tensors' bookkeeping.
BYTES_HELD_BY_A_SAMPLE = 4 * TRANSITION_BYTES

# A server stops when its object is collected.
_running: list[Any] = []


def name(layout: str) -> str:
    return f"loaderkit-{layout}"


def transitions(count: int) -> Any:
    """One packed transition a row."""
    import numpy as np

    return np.random.RandomState(0).standard_normal((count, WIDTH)).astype(np.float32)


def split(packed: Any) -> dict[str, Any]:
    return {column: packed[..., place] for column, place in COLUMNS.items()}


def steps(layout: str, count: int) -> list[dict[str, Any]]:
    return [split(row) if layout == "columns" else {"packed": row} for row in transitions(count)]


def write(writer: Any, layout: str, new_steps: Iterable[dict[str, Any]]) -> None:
    """One item a step; returns when the server has confirmed them all."""
    table = name(layout)
    for step in new_steps:
        writer.append(step)
        writer.create_item(table, 1.0, {key: cells[-1] for key, cells in writer.history.items()})
    writer.flush()


def serve(layouts: Iterable[str], count: int, port: int | None = None) -> int:
    """Start a server with a filled table for each layout, and return its port."""
    import reverb
    import tensorflow as tf

    contents = {layout: steps(layout, count) for layout in layouts}
    tables = [
        reverb.Table(
            name(layout),
            sampler=reverb.selectors.Uniform(),
            remover=reverb.selectors.Fifo(),
            max_size=SLOTS,
            rate_limiter=reverb.rate_limiters.MinSize(1),
            signature={key: tf.TensorSpec(v.shape, v.dtype) for key, v in content[0].items()},
        )
        for layout, content in contents.items()
    ]
    server = reverb.Server(tables, port=port)
    _running.append(server)
    for layout, content in contents.items():
        with server.localhost_client().trajectory_writer(num_keep_alive_refs=1) as writer:
            write(writer, layout, content)
    return int(server.port)


def serve_in_subprocess(layouts: Iterable[str], count: int) -> int:
    command = [sys.executable, "-m", __package__, "--transitions", str(count), "--layouts"]
    process = subprocess.Popen([*command, *layouts], stdout=subprocess.PIPE, text=True)
    _running.append(process)
    assert process.stdout
    port = process.stdout.readline()
    if not port:
        raise RuntimeError(f"the Reverb server exited with status {process.wait()}")
    return int(port)
