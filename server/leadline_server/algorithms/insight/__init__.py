"""Explains a study: which parameters matter and how, and what to do next."""
