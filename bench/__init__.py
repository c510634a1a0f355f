"""Benchmarks of sparsum beside its peers. Run them with `make bench`."""
