"""The few exceptions that PriPro raises on purpose."""


class PriProError(Exception):
    """Its message is written for the user, and needs no traceback."""


class InputError(PriProError):
    """A file, option or setting of the user's cannot be used."""


class PeerError(PriProError):
    """Another party sent something that the protocol does not allow."""


class BudgetError(PriProError):
    """An upload would take a device past its privacy budget."""


class UnavailableError(PriProError):
    """A peer or a store cannot be used just now. The same request may succeed later."""
