"""The messages of a FIT file."""

from collections.abc import Iterator

TIMESTAMP = 253


def messages(data: bytes) -> Iterator[tuple[int, dict[int, int]]]:
    """Each one's kind, and the raw values of its fields by number."""
    import fitdecode

    try:
        for frame in fitdecode.FitReader(data, processor=None, check_crc=fitdecode.CrcCheck.DISABLED):
            if frame.frame_type == fitdecode.FIT_FRAME_DATA:
                fields = ((each.def_num, each.raw_value) for each in frame.fields if each.field_def)
                fields = ((n, v[0] if isinstance(v, tuple) and len(v) == 1 else v) for n, v in fields)
                yield frame.global_mesg_num, {n: v for n, v in fields if isinstance(v, int)}
    except fitdecode.FitError as error:
        raise ValueError(error) from None
