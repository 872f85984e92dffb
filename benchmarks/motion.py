"""Scores activity recognition on held-out people, and times it on synthetic 50 Hz samples.

The last line is JSON: macro-F1 per window and smoothed (given data), and the seconds to classify a CSV file.
"""

import argparse
import json
import resource
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from pripro_client.motion.formats import read_recordings
from pripro_client.motion.recognition import recognise
from pripro_client.motion.training import WINDOW, examples_of, held_out


def write_samples(path, hours):
    """The slow case: a date on every row, and hardly two cells alike."""
    rng, start = np.random.default_rng(0), np.datetime64("2024-03-05T08:00", "ms")
    with path.open("w") as file:
        print("timestamp,x,y,z", file=file)
        for rows in np.arange(round(60 * hours) * 3000).reshape(-1, 3000):
            samples = rng.normal([0, 9.81, 0], 1, (len(rows), 3)) + 4 * np.sin(rows / 4)[:, None]
            times = np.datetime_as_string(start + 20 * rows)
            file.writelines(map("{},{:.6f},{:.6f},{:.6f}\n".format, times, *samples.T))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, nargs="?", help="labelled recordings of two or more people")
    parser.add_argument("--window", type=int, choices=[5, 10, 15], default=WINDOW)
    parser.add_argument("--hours", type=float, default=1)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        write_samples(path := Path(scratch, "samples.csv"), given.hours)
        start = time.perf_counter()
        recognise(path)
        seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    figures = {"hours": given.hours, "classify_s": round(seconds, 2), "mb": round(peak)}
    if given.data and (scores := held_out(examples_of(read_recordings(given.data), given.window))):
        figures |= {f"macro_f1_{how}": round(statistics.fmean(f1.values()), 3) for how, f1 in vars(scores).items()}
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
