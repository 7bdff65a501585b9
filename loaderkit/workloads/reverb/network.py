"""Keeps our servers off the network, and gives up early on a server that is not there."""

from __future__ import annotations

import ctypes
import fcntl
import os
import socket
import struct
from pathlib import Path

from loaderkit.errors import LoaderkitError

PATIENCE_SECONDS = 3
CLONE_NEWUSER = 0x10000000
CLONE_NEWNET = 0x40000000
SIOCSIFFLAGS = 0x8914
IFF_UP = 1


def require_listener(address: str) -> None:
    host, _, port = address.rpartition(":")
    try:
        socket.create_connection((host.strip("[]"), int(port)), PATIENCE_SECONDS).close()
    except (OSError, UnicodeError) as error:
        raise LoaderkitError(f"{address} does not answer: {error}") from None


def isolate() -> bool:
    """Move this process, and its future children, to a network of loopback alone, if allowed."""
    # Root needs no user namespace; others get their right to a network through one.
    for flags in (CLONE_NEWNET, CLONE_NEWUSER | CLONE_NEWNET):
        if _works_in_a_child(flags):
            _enter(flags)
            return True
    return False


def _works_in_a_child(flags: int) -> bool:
    # There is no way back, and some systems grant the namespace but not its loopback.
    child = os.fork()
    if not child:
        try:
            _enter(flags)
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


def _enter(flags: int) -> None:
    user, group = os.geteuid(), os.getegid()
    if ctypes.CDLL(None, use_errno=True).unshare(flags):
        raise OSError(ctypes.get_errno(), "unshare")
    if flags & CLONE_NEWUSER:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
