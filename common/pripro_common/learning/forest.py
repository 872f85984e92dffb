"""Random forests as plain arrays, so that a device can store them and ask them without scikit-learn."""

from typing import Any

import numpy as np

from pripro_common.arrays import Floats

NODE_FIELDS = "children_left", "children_right", "feature", "threshold"
LEFT, RIGHT, FEATURE, THRESHOLD = range(len(NODE_FIELDS))


def forest_table(forest: Any, classes: int) -> Floats:
    """(trees, nodes, 4 + classes): each node's NODE_FIELDS, and then its vote for each class."""
    trees = [each.tree_ for each in forest.estimators_]
    table = np.zeros((len(trees), max(tree.node_count for tree in trees), len(NODE_FIELDS) + classes))
    columns = [*range(len(NODE_FIELDS)), *(len(NODE_FIELDS) + forest.classes_)]
    for nodes, tree in zip(table, trees, strict=True):
        fields = [getattr(tree, name) for name in NODE_FIELDS]
        nodes[: tree.node_count, columns] = np.column_stack([*fields, tree.value[:, 0]])
    return table


def vote(table: Floats, place: Floats) -> int:
    """What the forest's `predict` gives."""
    return int(votes(table, place).argmax())


def votes(table: Floats, place: Floats) -> Floats:
    """For each class, summed over the trees. `item` is several times faster here than indexing."""
    measures, leaves = place.tolist(), []
    for tree in table:
        node = 0
        while tree.item(node, LEFT) > node:  # Children come after their parent, and a leaf has -1.
            goes_left = measures[int(tree.item(node, FEATURE))] <= tree.item(node, THRESHOLD)
            node = int(tree.item(node, LEFT if goes_left else RIGHT))
        leaves.append(node)
    return np.asarray(table[range(len(table)), leaves, len(NODE_FIELDS) :].sum(axis=0))


def is_forest(table: Floats, features: int, classes: int) -> bool:
    """Whether `votes` can walk a table from outside: every path ends, and stays within the arrays."""
    if table.ndim != 3 or not table.size or table.shape[2] != len(NODE_FIELDS) + classes:
        return False
    tree, node = np.nonzero(table[..., LEFT] > np.arange(table.shape[1]))
    children, asked = table[tree, node][:, [LEFT, RIGHT]], table[tree, node, FEATURE]
    return bool(
        np.isfinite(table).all()
        and ((children >= node[:, None] + 1) & (children < table.shape[1])).all()
        and ((asked >= 0) & (asked < features)).all()
    )
