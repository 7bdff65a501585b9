"""How a case is timed. Runs inside the stacks, so it keeps to Python 3.7."""
