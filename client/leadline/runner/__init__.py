"""Tunes any command."""
