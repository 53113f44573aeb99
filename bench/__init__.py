"""Benchmarks of Timeloom beside its peers. See `python -m bench --help`."""
