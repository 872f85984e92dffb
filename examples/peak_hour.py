"""A new task in one file: at what hour do people walk the most?

    pripro simulate --plugin examples/peak_hour.py --tasks peak_hour

PriPro clips, masks, signs and sums the vectors, adds the noise, and charges the budget.
"""

import numpy as np

from pripro import Task


def busiest_hour(person):
    """A one at the person's busiest hour, or all zeros for someone with no steps."""
    steps = np.nansum(person.days.steps, axis=0)
    return np.eye(24)[steps.argmax()] * steps.any()


class PeakHour(Task):
    name = "peak_hour"
    sends = "the hour of the day at which its owner walks the most"
    publishes = "the share of people who peak at each hour"
    inputs = ("steps",)

    def first_model(self, earlier, rng):
        return {"shares": np.zeros(24)}

    def vector(self, person, model, rng):
        return busiest_hour(person)

    def next_model(self, model, state, release):
        releases = state.get("releases", 0) + 1
        shares = model["shares"] + (release.mean - model["shares"]) / releases
        return {"shares": shares}, {"releases": releases}

    def predict(self, model, person, earlier):
        """The share of people who peak at the same hour as this person."""
        return float(model["shares"] @ busiest_hour(person))

    def score(self, model, people, earlier):
        actual = np.mean([busiest_hour(person) for person in people], axis=0)
        return {"largest_error": np.abs(model["shares"] - actual).max()}
