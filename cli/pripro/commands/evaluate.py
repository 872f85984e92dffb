import sys
from pathlib import Path
from typing import Any

from pripro_simulations import output
from pripro_simulations.evaluation import evaluate


def run(out: Path, **given: Any) -> None:
    table, labels = evaluate(**given)
    output.write_file(out, table.to_csv(index=False, lineterminator="\n"))
    print(*labels, f"Wrote {len(table):,} rows to {out}", sep="\n", file=sys.stderr)
