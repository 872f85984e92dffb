"""Plain text for a terminal."""

import textwrap
from collections.abc import Iterable

_WIDTH = 80


def paragraphs(*parts: Iterable[str]) -> str:
    """Empty lines and parts are left out. A line keeps its indent when it wraps."""
    wrapped = (
        [textwrap.fill(line, _WIDTH, subsequent_indent="  " * line.startswith(" ")) for line in part if line]
        for part in parts
    )
    return "\n\n".join("\n".join(lines) for lines in wrapped if lines)


def counted(count: float, noun: str) -> str:
    return f"{count:,.10g} {noun}{'s' * (count != 1)}"
