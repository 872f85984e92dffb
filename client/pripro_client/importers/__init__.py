"""Readers of the owner's own files."""
