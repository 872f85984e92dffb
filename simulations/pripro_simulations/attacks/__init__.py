"""Attacks on the project's own simulated roles: by devices that lie, and by roles that are curious."""
