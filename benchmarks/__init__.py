"""Measurements against peers. Run `python -m benchmarks`."""
