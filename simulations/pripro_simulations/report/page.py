"""Renders sections as one HTML file, with its plots inside it."""

import base64
import io
import re
from collections.abc import Sequence

import jinja2

from pripro_simulations.report.blocks import Plot, Section, Table

_STYLE = {
    "axes.prop_cycle": "cycler(color=['#0b6e6e', '#d9822b', '#6b5ca5', '#b03a48', '#5c7a29', '#555555', '#2f6fb5'])",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "legend.frameon": False,
    "lines.markersize": 4,
    "svg.fonttype": "none",
    "text.parse_math": False,  # Names from users' files stay text.
}


def render(title: str, labels: Sequence[str], sections: Sequence[Section]) -> str:
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True)
    templates.filters |= {"image": _image, "cell": _cell, "numeric_columns": _numeric_columns, "kind": _kind}
    return templates.get_template("page.html").render(title=title, labels=labels, sections=sections)


def _image(plot: Plot) -> str:
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(9.4 if plot.wide else 4.6, plot.height), layout="constrained")
        plot.draw(figure)
        figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def _cell(value: str | float) -> str:
    if isinstance(value, str):
        return value
    return f"{value:,}" if isinstance(value, int) else f"{value:,.4f}"


def _numeric_columns(table: Table) -> list[bool]:
    number = re.compile(r"([-+]?[\d.,]+\s?(%|[kMG]?B|bytes)?)?")
    return [all(number.fullmatch(_cell(row[column])) for row in table.rows) for column in range(len(table.header))]


def _kind(block: object) -> str:
    return type(block).__name__
