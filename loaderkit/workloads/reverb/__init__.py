"""Sampling transitions from a replay table, and inserting them."""

from __future__ import annotations

import os
from dataclasses import dataclass

from loaderkit.errors import LoaderkitError
from loaderkit.system import room
from loaderkit.workloads.base import Share, Source, Workload
from loaderkit.workloads.parameters import parameter
from loaderkit.workloads.reverb import clients, network, ring, tables

OWN_SERVERS = ("inprocess", "subprocess")
OPEN_PORT = (
    "this system allows no private network namespace, so the Reverb server listened on every "
    "interface, without authentication, for as long as the case ran"
)


@dataclass(frozen=True)
class Reverb(Workload):
    """How fast should Reverb sample, and does grpcio matter?"""

    name = "reverb"
    unit = "samples"
    seconds = 3.2  # dozens of threads share the cores unevenly

    batch_size: int = parameter(256, "transitions in a batch", numbers=(1, 2**17))
    prefetch: int = parameter(0, "batches prefetched after interleaving", numbers=(0, 64))
    parallel_calls: int = parameter(12, "datasets interleaved", numbers=(1, 256))
    server: str = parameter("inprocess", "where the table is", OWN_SERVERS, text="HOST:PORT")
    layout: str = parameter("columns", "five columns, or one that is split", tables.LAYOUTS)
    operation: str = parameter("sample", "what is timed", ("sample", "insert"))
    backend: str = parameter("reverb", "numpy is the ceiling: a ring buffer", ("reverb", "numpy"))
    transitions: int = parameter(10_000, "in the table at the start", numbers=(1, tables.SLOTS))
    table: str = parameter("own", "or one of yours at HOST:PORT, to sample", ("own",), text="NAME")

    def check(self) -> None:
        if self.table != "own" and (self.server in OWN_SERVERS or self.operation == "insert"):
            raise LoaderkitError("table=NAME needs server=HOST:PORT, and is only sampled")
        if self.table != "own" and self.layout == "packed":
            raise LoaderkitError("layout=packed applies to loaderkit's own table only")

    def requires(self) -> list[str]:
        return ["numpy"] if self.backend == "numpy" else ["tensorflow", "reverb"]

    def variables(self) -> dict[str, str | None]:
        # Without NO_GCE_CHECK, TensorFlow looks for Google Cloud's metadata server.
        return {"NO_GCE_CHECK": "true", "CUDA_VISIBLE_DEVICES": "", "no_grpc_proxy": _unproxied()}

    def stride(self) -> int:
        # The datasets start together, and so finish their batches in bursts.
        return self.parallel_calls if (self.backend, self.operation) == ("reverb", "sample") else 1

    def prepare(self, share: Share) -> None:
        if self.backend == "numpy":
            return
        # Each dataset holds two batches in flight, one being built and two finished.
        queued = self.batch_size * (5 * self.parallel_calls + self.prefetch)
        needed = (queued + self.transitions) * tables.BYTES_HELD_BY_A_SAMPLE
        room.require("lower batch_size or parallel_calls", needed)
        if self.server not in OWN_SERVERS:
            network.require_listener(self.server)

    def setup(self, share: Share) -> Source:
        if self.backend == "numpy":
            operation = ring.sample if self.operation == "sample" else ring.insert
            return Source(operation(self.transitions, self.batch_size))

        facts: dict[str, object] = {}
        table = tables.name(self.layout) if self.table == "own" else self.table
        if self.server in OWN_SERVERS:
            facts["private_network"] = network.isolate()  # first: it needs a single thread
            if not facts["private_network"]:
                facts["warning"] = OPEN_PORT
            start = tables.serve if self.server == "inprocess" else tables.serve_in_subprocess
            address = f"localhost:{start([self.layout], self.transitions)}"
        else:
            address = self.server
            clients.require_table(address, table)

        if self.operation == "insert":
            batches = clients.insert(address, self.layout, self.transitions, self.batch_size)
        else:
            batches = clients.sample(
                address, table, self.layout, self.batch_size, self.parallel_calls, self.prefetch
            )
        return Source(batches, facts.copy)


def _unproxied() -> str:
    given = os.environ.get("no_grpc_proxy") or os.environ.get("no_proxy")  # noqa: SIM112
    return ",".join(filter(None, ["localhost", given]))
