"""Ranks on real MPI.

A process can join an MPI job only once, and every case needs a fresh worker. So the launchers are
the ranks, and a worker reaches the barrier through its launcher.
"""

from __future__ import annotations

import array
import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
from dataclasses import asdict
from pathlib import Path
from typing import Iterator

import loaderkit
from loaderkit import workloads
from loaderkit.errors import LoaderkitError, Missing, from_kind
from loaderkit.measure import case
from loaderkit.measure.keeper import kept
from loaderkit.measure.launcher import LOG_TAIL_BYTES, Environment
from loaderkit.measure.record import Measurement
from loaderkit.measure.team import Team, Value
from loaderkit.workloads.base import Share, Workload

FINISHED, HAS_A_BATCH, FAILED = range(3)
#: Set by Open MPI, by MPICH and its relatives, and by srun.
SIZE_VARIABLES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")
#: MPI's own barrier spins, and would take a core from the rank that it waits for.
POLL_SECONDS = 0.0002


def join() -> Team:
    """The job that mpirun or srun started this process in, if any."""
    sizes = [int(os.environ[name]) for name in SIZE_VARIABLES if name in os.environ]
    if not sizes or sizes[0] == 1:
        return Team()
    team = MpiTeam()
    if team.share.ranks != sizes[0]:
        raise LoaderkitError(
            f"{sizes[0]} ranks were started but MPI sees {team.share.ranks}: the MPI library does "
            "not match the launcher. Set MPI4PY_LIBMPI to the cluster's libmpi.so"
        )
    return team


def measure_locally(
    workload: Workload, environment: Environment, timing: case.Timing, ranks: int
) -> Measurement:
    """Start `ranks` ranks on this machine for one measurement."""
    files = case.prepare(workload, Share(0, ranks, ranks))
    if ranks == 1:
        return case.measure(workload, files, environment, timing, Team())
    folders = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
    mpiexec = shutil.which("mpiexec", path=folders)
    if not mpiexec:
        raise Missing("ranks need mpiexec, which is not installed")
    request = json.dumps([workload.name, asdict(workload), asdict(environment), asdict(timing)])
    with tempfile.TemporaryDirectory(prefix="loaderkit-") as scratch:
        Path(scratch, "loaderkit").symlink_to(Path(loaderkit.__file__).resolve().parent)
        command = [mpiexec, "-n", str(ranks), sys.executable, "-m", __name__, request]
        log, reply_path = Path(scratch, "log"), Path(scratch, "reply.json")
        variables = {**os.environ, "TMPDIR": scratch}
        with log.open("wb") as out, kept(
            command, cwd=scratch, env=variables, stdout=out, stderr=subprocess.STDOUT
        ) as job:
            job.wait()
        if not reply_path.exists():
            output = log.read_bytes()[-LOG_TAIL_BYTES:].decode(errors="replace").strip()
            raise LoaderkitError(f"a rank died; the job's last output:\n{output}")
        reply = json.loads(reply_path.read_text())
    if "error" in reply:
        raise from_kind(*reply["error"])
    return Measurement.from_dict(reply)


class MpiTeam(Team):
    def __init__(self) -> None:
        try:
            from mpi4py import MPI
        except (ImportError, RuntimeError) as error:
            raise Missing(f"ranks need mpi4py and an MPI library: {error}") from None
        self._world, self._highest = MPI.COMM_WORLD, MPI.MAX
        self._here = self._world.Split_type(MPI.COMM_TYPE_SHARED)
        self.share = Share(self._world.rank, self._world.size, self._here.size)
        self._all_know = False

    def barrier(self) -> None:
        self._meet(HAS_A_BATCH)

    def finish(self) -> None:
        while self._meet(FINISHED) != FINISHED:
            pass

    def gather(self, value: Value) -> list[Value]:
        self.finish()
        values: list[Value] = self._world.allgather(value)
        return values

    def add_up_here(self, value: float) -> float:
        self.finish()
        return float(sum(self._here.allgather(value)))

    @contextlib.contextmanager
    def together(self) -> Iterator[None]:
        self._all_know = False
        try:
            yield
            self.finish()
        except LoaderkitError as error:
            if not self._all_know:
                self._meet(FAILED, (type(error).__name__, f"rank {self.share.rank}: {error}"))
            raise
        except Exception:  # leaving quietly would hang the others
            traceback.print_exc()
            self._world.Abort(2)

    def _meet(self, state: int, error: tuple[str, str] | None = None) -> int:
        """Every wait goes through here, so a rank that has failed can answer any of them."""
        own, highest = array.array("i", [state]), array.array("i", [0])
        request = self._world.Iallreduce(own, highest, self._highest)
        while not request.Test():
            time.sleep(POLL_SECONDS)
        if highest[0] == FAILED:
            self._all_know = True
            raise from_kind(*next(filter(None, self._world.allgather(error)))) from None
        return highest[0]


def _be_a_rank(request: str) -> None:
    name, params, environment, timing = json.loads(request)
    team = MpiTeam()
    try:
        with team.together():
            workload = workloads.create(name, params)
            files = case.prepare(workload, team.share)
        where, how = Environment(**environment), case.Timing(**timing)
        reply = asdict(case.measure(workload, files, where, how, team))
    except LoaderkitError as error:
        reply = {"error": [type(error).__name__, str(error)]}
    if team.share.rank == 0:
        Path("reply.json").write_text(json.dumps(reply))


if __name__ == "__main__":
    _be_a_rank(sys.argv[1])
