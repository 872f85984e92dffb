"""The messages of a FIT file, as raw unsigned numbers.

The libraries for FIT build an object for every field, which takes minutes on an account's export. The tests hold this
to one of them.
"""

import struct
from collections.abc import Iterator
from functools import lru_cache, reduce
from typing import NamedTuple

TIMESTAMP = 253
_CODES = {1: "B", 2: "H", 4: "I"}
_UNSET = {
    0: (1, 0xFF),
    2: (1, 0xFF),
    13: (1, 0xFF),
    4: (2, 0xFFFF),
    6: (4, 2**32 - 1),
    10: (1, 0),
    11: (2, 0),
    12: (4, 0),
}
"""Each unsigned base type's size, and the value that means none."""
_CRC = [reduce(lambda crc, _: crc >> 1 ^ 0xA001 * (crc & 1), range(8), byte) for byte in range(256)]


class _Layout(NamedTuple):
    kind: int
    form: struct.Struct
    fields: tuple[tuple[int, int], ...]
    """Each one's number, and its value for none."""


def messages(data: bytes) -> Iterator[tuple[int, dict[int, int]]]:
    """Each one's kind, and its fields by number. Raises ValueError if the file is damaged."""
    start = 0
    while data[start + 8 : start + 12] == b".FIT":  # Files may be chained.
        end = start + data[start] + int.from_bytes(data[start + 4 : start + 8], "little")
        if end + 2 > len(data) or data[start] < 12:
            raise ValueError("it is shorter than its header says")
        try:
            yield from _records(data, start + data[start], end)
        except (struct.error, LookupError):
            raise ValueError("a message does not fit its definition") from None
        if any(data[end : end + 2]) and _checksum(data[start : end + 2]):
            raise ValueError("its checksum is wrong")
        start = end + 2


def _records(data: bytes, at: int, end: int) -> Iterator[tuple[int, dict[int, int]]]:
    layouts: dict[int, _Layout] = {}
    time = 0
    while at < end:
        header, at = data[at], at + 1
        if header & 0xC0 == 0x40:
            own = at + 5 + 3 * data[at + 4]
            after = own + 1 + 3 * data[own] if header & 0x20 else own  # Then come a developer's fields.
            layouts[header & 15], at = _layout(data[at:own], sum(data[own + 2 : after : 3])), after
            continue
        kind, form, known = layouts[header >> 5 & 3 if header & 0x80 else header & 15]
        values, at = form.unpack_from(data, at), at + form.size
        fields = {number: value for (number, unset), value in zip(known, values, strict=True) if value != unset}
        if header & 0x80:  # The header holds the low five bits of the time.
            fields[TIMESTAMP] = time + ((header - time) & 31)
        time = fields.get(TIMESTAMP, time)
        yield kind, fields


@lru_cache(2**10)
def _layout(definition: bytes, extra_bytes: int) -> _Layout:
    order, codes, fields = ">" if definition[1] else "<", "", []
    for number, size, base in struct.iter_unpack("BBB", definition[5:]):
        usual, unset = _UNSET.get(base & 31, (-1, 0))
        codes += _CODES[size] if size == usual else f"{size}x"
        fields += [(number, unset)] * (size == usual)
    (kind,) = struct.unpack_from(f"{order}H", definition, 2)
    return _Layout(kind, struct.Struct(f"{order}{codes}{extra_bytes}x"), tuple(fields))


def _checksum(data: bytes) -> int:
    crc = 0
    for byte in data:
        crc = crc >> 8 ^ _CRC[(crc ^ byte) & 0xFF]
    return crc
