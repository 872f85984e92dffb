"""Checks a user's settings against their declared types and bounds."""

import re
from typing import Any, TypeVar

import msgspec

from pripro_common.errors import InputError

S = TypeVar("S", bound=msgspec.Struct)


class SettingError(InputError):
    """`path` leads to the setting, so that the reader of a file can name its line."""

    def __init__(self, path: tuple[str, ...], cause: str) -> None:
        super().__init__(f"{'.'.join(path)}: {cause}")
        self.path = path


def checked(values: dict[str, Any], kind: type[S], within: tuple[str, ...] = ()) -> S:
    if unknown := [key for key in values if key not in kind.__struct_fields__]:
        raise SettingError((*within, unknown[0]), f"no such setting; there are {', '.join(kind.__struct_fields__)}")
    try:
        return msgspec.convert(values, kind)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at `$.")
        key = re.split(r"[.\[`]", place)[0]
        cause = cause[0].lower() + cause[1:].replace("`", "").replace(" | null", "")
        if key and ", got" not in cause:
            cause += f", got {values[key]!r:.60}"
        raise SettingError((*within, key) if key else within, cause) from None
