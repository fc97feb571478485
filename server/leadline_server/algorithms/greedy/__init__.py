"""Neural greedy: fit a network to the results, and try where it expects the most."""
