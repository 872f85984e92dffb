"""Defences switched off, added or replaced, for comparison. No deployment can reach any of this."""
