"""Readers of the owner's own files."""

from pripro_common.errors import InputError


class NeedsAnswerError(InputError):
    """The file can be read once the user has answered a question."""

    option: str
    """The argument of `Home.import_file` that takes the answer."""


class NeedsTimezoneError(NeedsAnswerError):
    """The file's times are in UTC, and nothing says where they were recorded."""

    option = "timezone"


class NeedsPersonError(NeedsAnswerError):
    option = "person"


class NeedsColumnError(NeedsAnswerError):
    option = "column"
