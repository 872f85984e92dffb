"""How good a ranking is: hide one of a person's activities, and see where it comes."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pripro_common.activities import Context, Vocabulary
from pripro_common.arrays import Floats
from pripro_common.person import Person

TOP = 5


class Question(NamedTuple):
    person: Person
    """Without the hidden activity."""
    hidden: int
    context: Context
    known: NDArray[np.bool_]


def questions(people: Iterable[Person], vocabulary: Vocabulary, seed: int = 0) -> list[Question]:
    """One for each person who does two or more activities. The same people and seed give the same ones."""
    rng = np.random.default_rng(seed)
    hidden = (hide_one(person, vocabulary, rng) for person in people)
    return [Question(*each, known_activities(each[0], vocabulary)) for each in hidden if each]


def hide_one(person: Person, vocabulary: Vocabulary, rng: np.random.Generator) -> tuple[Person, int, Context] | None:
    """The person without one activity, its position, and one of its occasions. None unless they do two or more."""
    positions = [vocabulary.position(row.name) for row in person.activities]
    done = sorted({position for position in positions if position is not None})
    if len(done) < 2:
        return None
    hidden = done[rng.integers(len(done))]
    rows = list(zip(person.activities, positions, strict=True))
    occasions = [row for row, position in rows if position == hidden]
    visible = replace(person, activities=tuple(row for row, position in rows if position != hidden))
    return visible, hidden, Context.of(occasions[rng.integers(len(occasions))])


def known_activities(person: Person, vocabulary: Vocabulary) -> NDArray[np.bool_]:
    """Which of the study's activities the person does."""
    known = np.zeros(len(vocabulary.names), bool)
    known[[position for row in person.activities if (position := vocabulary.position(row.name)) is not None]] = True
    return known


def rank(scores: Floats, known: NDArray[np.bool_], position: int) -> int:
    """Its place, from 1, among the activities that the mask `known` leaves. Ties count against it."""
    return int(np.count_nonzero(~(scores < scores[position]) & ~np.asarray(known, bool)))


def ndcg(scores: Floats, known: NDArray[np.bool_], hidden: int, k: int = TOP) -> float:
    place = rank(scores, known, hidden)
    return float(1 / np.log2(place + 1)) if place <= k else 0.0


def errors(scores: Floats, known: NDArray[np.bool_], hidden: int, k: int = TOP) -> Floats:
    """For MAE and RMSE: the chance given to each of the top k, less what happened (1 if hidden, else 0).

    `scores` are logarithms. A hidden activity that is not among the k counts as well, with a chance of 0.
    """
    scores = np.where(known, -np.inf, scores)
    chances = np.exp(scores - scores.max())
    truth = np.arange(len(scores)) == hidden
    shown = np.lexsort((truth, -scores))[: min(k, np.count_nonzero(~known))]
    found = chances[shown] / chances[shown].sum() - truth[shown]
    return found if hidden in shown else np.append(found, -1.0)
