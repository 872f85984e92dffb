import sys
from pathlib import Path
from typing import Any

from pripro_common.errors import InputError
from pripro_simulations import output
from pripro_simulations.evaluation import evaluate

_INPUTS = "profiles.csv", "steps.csv", "activities.csv", "places.csv"


def run(out: Path, data: Path, **given: Any) -> None:
    if out.name.lower() in _INPUTS and out.resolve().parent == data.resolve():
        raise InputError(f"{out} would replace a part of the population; choose another --out")
    table, labels = evaluate(data=data, **given)
    output.write_table(out, table)
    print(*labels, f"Wrote {len(table):,} rows to {out}", sep="\n", file=sys.stderr)
