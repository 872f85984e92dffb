"""Blind signatures, sealed seeds, masks and noise."""
