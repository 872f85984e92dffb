"""Readers of the owner's own files."""

from pripro_common.errors import InputError


class NeedsTimezoneError(InputError):
    """The file's times are in UTC, and nothing says where they were recorded."""
