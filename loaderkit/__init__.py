"""Benchmarks of ML data loading and RL training loops. Use it through `asv` and `loaderkit`."""
