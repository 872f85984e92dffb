"""Agglomerative clustering with the count chosen by silhouette, for both levels."""

from typing import NamedTuple

from pripro_common.arrays import Floats, Integers


class Clustering(NamedTuple):
    labels: Integers
    """Of the cut with the highest silhouette, from 0."""
    silhouettes: dict[int, float]
    """By number of clusters."""
    merges: Floats
    """Ward's tree, as SciPy's linkage matrix."""


def cluster(centres: Floats, people: Floats, most: int) -> Clustering:
    """Into 2 to `most` clusters, which is at most the number of distinct centres.

    `people` are the same points, spread over their cells: at the centres, a cluster for each cell would look perfect.
    """
    from scipy.cluster.hierarchy import fcluster, linkage
    from sklearn.metrics import pairwise_distances, silhouette_score

    merges, distances = linkage(centres, "ward"), pairwise_distances(people)
    cuts = {count: fcluster(merges, count, "maxclust") - 1 for count in range(2, most + 1)}
    silhouettes = {
        count: round(float(silhouette_score(distances, cut, metric="precomputed")), 6) for count, cut in cuts.items()
    }
    return Clustering(cuts[max(silhouettes, key=silhouettes.__getitem__)], silhouettes, merges)
