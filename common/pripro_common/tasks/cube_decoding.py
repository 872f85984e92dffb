"""What a device makes of the published table."""

import numpy as np

from pripro_common.arrays import Floats
from pripro_common.tasks.cube_layout import Layout


class Decoded:
    def __init__(self, table: Floats, noise: float, layout: Layout) -> None:
        self.layout = layout
        square = (table[:, : layout.taste] + table[:, : layout.taste].T) / 2
        values, vectors = np.linalg.eigh(square)
        values = np.sqrt(np.maximum(np.maximum(values, 0) ** 2 - noise**2 * layout.taste, 0))
        inverse = (vectors / (values + 0.02)) @ vectors.T
        self.weights = (np.eye(layout.taste) - inverse / inverse.diagonal())[:, layout.activities]
        self.factors = (vectors * np.sqrt(values))[:, -8:]

    def chances(self, taste: Floats) -> Floats:
        raw = np.logaddexp(0, taste @ self.weights / 0.01) + 1e-3
        return np.asarray(raw / raw.sum())
