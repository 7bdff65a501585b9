"""Runs a command so that nothing it starts can outlive the caller.

The keeper is a small process between the two. It adopts orphans, so even a child that calls
setsid stays in its tree, and kills that tree when the command ends or its own standard input
closes. The kernel closes that pipe however the caller dies, kill -9 included.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import threading
from typing import Any, Iterator

import psutil

PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36


@contextlib.contextmanager
def kept(command: list[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Start `command` under a keeper, which exits as a shell would: 128 + N after signal N."""
    # In a session of its own, a signal to the caller's process group does not kill the keeper.
    keeper = subprocess.Popen(
        [sys.executable, "-c", _RUN_THIS_FILE, __file__, *command],
        stdin=subprocess.PIPE,
        start_new_session=True,
        **options,
    )
    with keeper:
        try:
            yield keeper
        finally:
            assert keeper.stdin
            keeper.stdin.close()
            keeper.wait()


def die_with_parent() -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


# Unlike `python keeper.py`, this puts neither this folder nor the working one on sys.path.
_RUN_THIS_FILE = (
    "import sys; sys.path[:] = filter(None, sys.path); "
    "import runpy; runpy.run_path(sys.argv.pop(1), run_name='__main__')"
)


def _keep(command: list[str]) -> int:
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    try:
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, close_fds=False)
    except OSError as error:
        print(error, file=sys.stderr)
        return 127

    def kill_child_when_caller_is_gone() -> None:
        os.read(0, 1)
        child.kill()

    threading.Thread(target=kill_child_when_caller_is_gone, daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: child.kill())
    status = child.wait()
    while True:
        descendants = psutil.Process().children(recursive=True)
        if not descendants:
            return 128 - status if status < 0 else status
        for process in descendants:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        os.wait()


if __name__ == "__main__":
    sys.exit(_keep(sys.argv[1:]))
