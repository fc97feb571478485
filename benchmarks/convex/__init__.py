"""Benchmarks of `one-point` and `convex`."""
