"""Times the owner's commands on a synthetic history, beside `python -c "import torch"`.

The last line is JSON: each command's median seconds, its ratio to importing torch, and its peak memory.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PRIPRO = sys.executable, "-m", "pripro"
# In a process of its own, because a child's peak memory starts at its parent's.
WRITE_HISTORY = """
import pathlib, sys
from pripro_simulations.populations.folder import save_population
from pripro_simulations.populations.synthetic import synthetic_population
save_population(synthetic_population(1, seed=1, days=int(sys.argv[2])), pathlib.Path(sys.argv[1]))
"""


def measure(command, repeats):
    seconds, peak = [], 0
    for _ in range(repeats):
        start = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        if status:
            raise SystemExit(f"{command} failed")
        seconds.append(time.perf_counter() - start)
        peak = max(peak, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))
    return statistics.median(seconds), peak


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--years", type=float, default=5)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--model", type=Path, help="a model folder (default: one from a small simulation)")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        people, model = Path(scratch, "people"), given.model or Path(scratch, "run")
        subprocess.run([sys.executable, "-c", WRITE_HISTORY, people, str(int(365 * given.years))], check=True)
        if not given.model:
            subprocess.run([*PRIPRO, "simulate", "--clients=100", "--rounds=2", "--out", model], check=True)
        device = *PRIPRO, "device", "--home", Path(scratch, "home")
        subprocess.run([*device, "profile", "age=40", "screened=1", "active=1"], check=True, stdout=subprocess.DEVNULL)
        commands = {
            "import": ["import", next(people.glob("steps.csv*"))],
            "load": ["load", model],
            "export": ["export"],
        }
        found = {"import torch": measure([sys.executable, "-c", "import torch"], given.repeats)}
        found |= {name: measure([*device, *command], given.repeats) for name, command in commands.items()}
        last_day = subprocess.check_output([*device, "export"], text=True).splitlines()[-1][:10]
        found |= {
            name: measure([*device, name, "--at", f"{last_day}T15:00"], given.repeats) for name in ("today", "week")
        }
    torch = found["import torch"][0]
    figures = {
        name: {"s": round(s, 2), "ratio": round(s / torch, 2), "mb": round(mb)} for name, (s, mb) in found.items()
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
