"""One-point estimators, for thousands of very noisy measurements of numeric knobs."""
