"""Random forests as plain arrays, so that a device can store them and ask them without scikit-learn."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pripro_common.arrays import Floats

NODE_FIELDS = "children_left", "children_right", "feature", "threshold"


def forest_table(forest: Any, classes: int) -> Floats:
    """(trees, nodes, 4 + classes): each node's NODE_FIELDS, and then its vote for each class."""
    trees = [each.tree_ for each in forest.estimators_]
    table = np.zeros((len(trees), max(tree.node_count for tree in trees), len(NODE_FIELDS) + classes))
    columns = [*range(len(NODE_FIELDS)), *(len(NODE_FIELDS) + forest.classes_)]
    for nodes, tree in zip(table, trees, strict=True):
        fields = [getattr(tree, name) for name in NODE_FIELDS]
        nodes[: tree.node_count, columns] = np.column_stack([*fields, tree.value[:, 0]])
    return table


def vote(table: NDArray[Any], place: Floats) -> int:
    """What the forest's `predict` gives."""
    trees, nodes = np.arange(len(table)), np.zeros(len(table), int)
    for _ in range(table.shape[1]):
        left, right, feature, threshold = table[trees, nodes, : len(NODE_FIELDS)].T
        if (left < 0).all():
            break
        nodes = np.where(left < 0, nodes, np.where(place[feature.astype(int)] <= threshold, left, right)).astype(int)
    return int(table[trees, nodes, len(NODE_FIELDS) :].sum(axis=0).argmax())
