"""Training a forest, and scoring it on people whom it has not seen."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import GroupKFold

from pripro_client.motion.features import features
from pripro_client.motion.model import ACTIVITY, MAX_ACTIVITIES, MotionModel, smoothed
from pripro_client.motion.recording import Recording
from pripro_client.motion.windows import windows_of
from pripro_common.arrays import Floats, Integers
from pripro_common.errors import InputError
from pripro_common.learning.forest import forest_table

WINDOW = 10
TREES = 50
MAX_LEAVES = 256
FEATURE_SHARE = 0.2
"""Above the usual, or most splits would miss the few measures of posture and lean on a sensor's noise."""
FOLDS = 6


@dataclass(frozen=True, eq=False)
class Examples:
    """Labelled windows, in the order in which they were read."""

    features: Floats
    labels: Integers
    people: Integers
    activities: list[str]
    window: int


@dataclass(frozen=True)
class Scores:
    """Each activity's F1."""

    per_window: dict[str, float]
    smoothed: dict[str, float]


def examples_of(recordings: Iterable[Recording], window: int = WINDOW) -> Examples:
    rows, labels, people = [], [], []
    for recording in recordings:
        if (found := windows_of(recording, window)) and (known := found.labels != "").any():
            rows.append(features(found.samples[known]))
            labels += found.labels[known].tolist()
            people += [recording.person] * known.sum()
    activities, codes = np.unique(labels, return_inverse=True)
    if not 2 <= len(activities) <= MAX_ACTIVITIES:
        raise InputError(
            f"training needs 2 to {MAX_ACTIVITIES} activities, named in an activity or label column, that last "
            f"{window} s without a hole; there are {len(activities)}"
        )
    if strange := [name for name in activities.tolist() if not re.match(ACTIVITY, name)]:
        raise InputError(f"an activity is named {strange[0][:80]!r}; use up to 60 letters, digits and spaces")
    return Examples(np.concatenate(rows), codes, np.unique(people, return_inverse=True)[1], activities.tolist(), window)


def train(examples: Examples, rows: Integers | slice = slice(None)) -> MotionModel:
    forest = RandomForestClassifier(
        TREES,
        max_features=FEATURE_SHARE,
        min_samples_leaf=2,
        max_leaf_nodes=MAX_LEAVES,
        class_weight="balanced",
        random_state=0,
    )
    forest.fit(examples.features[rows], examples.labels[rows])
    table = forest_table(forest, len(examples.activities)).astype(np.float32)
    return MotionModel(table, examples.activities, examples.window)


def held_out(examples: Examples) -> Scores | None:
    """None if there is only one person."""
    if not examples.people.any():
        return None
    votes = np.zeros((len(examples.labels), len(examples.activities)))
    for seen, unseen in GroupKFold(min(FOLDS, examples.people.max() + 1)).split(votes, groups=examples.people):
        votes[unseen] = train(examples, seen).votes(examples.features[unseen])
    # Each person is one stream here. Research recordings end where the activity does, and that must not help.
    order = np.argsort(examples.people, kind="stable")

    def scores(votes: Floats) -> dict[str, float]:
        each = f1_score(examples.labels[order], votes.argmax(axis=1), average=None)
        return dict(zip(examples.activities, each.tolist(), strict=True))

    return Scores(scores(votes[order]), scores(smoothed(votes[order], examples.people[order])))
