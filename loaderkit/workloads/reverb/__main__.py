"""Serves loaderkit's Reverb tables until it is stopped. Prints the port once they are filled."""

import argparse
import contextlib
import os
import signal
import sys

from loaderkit.workloads.reverb import Reverb, tables

parser = argparse.ArgumentParser("python -m loaderkit.workloads.reverb", description=__doc__)
parser.add_argument("--port", type=int, help="default: any free port")
parser.add_argument("--transitions", type=int, default=Reverb.transitions)
parser.add_argument("--layouts", nargs="+", choices=tables.LAYOUTS, default=tables.LAYOUTS)
args = parser.parse_args()
if not 1 <= args.transitions <= tables.SLOTS:
    parser.error(f"--transitions must be from 1 to {tables.SLOTS}")

os.environ["NO_GCE_CHECK"] = "true"
print("Reverb listens on every interface, without authentication.", file=sys.stderr)
try:
    print(tables.serve(args.layouts, args.transitions, args.port), flush=True)
except (ImportError, RuntimeError, ValueError) as error:
    parser.exit(2, f"cannot serve: {error}\n")
with contextlib.suppress(KeyboardInterrupt):
    signal.pause()
