"""Where a case runs: find or fetch an interpreter, build and verify an environment."""
