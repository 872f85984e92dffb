"""Profiles from a table whose columns are named after their fields."""

from collections.abc import Mapping
from typing import Any

import msgspec.inspect as types
import numpy as np
from numpy.typing import NDArray

from pripro_common.person import Profile
from pripro_common.tables.column import Column
from pripro_common.tables.numbers import numbers, or_none

PROFILE_COLUMNS = Profile.__struct_fields__
_OTHER_SPELLINGS = {
    "gender": {
        "f": "female",
        "woman": "female",
        "m": "male",
        "man": "male",
        "non-binary": "other",
        "nonbinary": "other",
    }
}


def profiles(table: Mapping[str, Column]) -> list[Profile]:
    """One for each row. What is allowed comes from `Profile` itself."""
    struct: Any = types.type_info(Profile)
    columns = [typed_values(table[field.name], field.type.types[0]) for field in struct.fields]
    return [Profile(**dict(zip(PROFILE_COLUMNS, row, strict=True))) for row in zip(*columns, strict=True)]


def typed_values(column: Column, kind: types.Type) -> NDArray[np.object_]:
    """Each row's value as a field of that type, or None."""
    match kind:
        case types.BoolType():
            return column.flags()
        case types.LiteralType(values=values):
            spellings = {str(value): str(value) for value in values}
            return column.choices(spellings | _OTHER_SPELLINGS.get(column.name, {}), f"one of {', '.join(spellings)}")
        case types.FloatType(ge=low, le=high) if low is not None and high is not None:
            return or_none(numbers(column, low, high), float)
        case types.IntType(ge=low, le=high) if low is not None and high is not None:
            return or_none(numbers(column, low, high, whole=True), int)
    return column.words()
