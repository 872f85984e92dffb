"""How many suggestions synthetic owners with hidden tastes accept, with their feedback and without it.

The last line is JSON: the share accepted over all weeks, and in the last four.
"""

import argparse
import json

import numpy as np

from pripro_simulations.owners import live


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--people", type=int, default=100)
    parser.add_argument("--weeks", type=int, default=12)
    given = parser.parse_args()
    figures = {"synthetic": True}
    for name, feedback in ("with_feedback", True), ("without", False):
        lives = [live(1000 + number, given.weeks, feedback=feedback) for number in range(given.people)]
        accepted, offered = np.sum([[(week.accepted, week.offered) for week in life] for life in lives], axis=0).T
        shares = accepted.sum() / offered.sum(), accepted[-4:].sum() / offered[-4:].sum()
        figures[name] = dict(zip(("all_weeks", "last_four"), np.round(shares, 3).tolist(), strict=True))
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
