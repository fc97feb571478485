"""The Leadline service."""
