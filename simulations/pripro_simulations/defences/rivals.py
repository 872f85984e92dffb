"""The usual robust aggregators. They read every upload: no privacy."""

import numpy as np

from pripro_common.arrays import Floats
from pripro_simulations.defences.contract import Rival


class FedAvg(Rival):
    name = "fedavg"

    def combine(self, uploads: Floats, liars: int) -> Floats:
        return np.asarray(uploads.mean(axis=0))


class Median(Rival):
    name = "median"

    def combine(self, uploads: Floats, liars: int) -> Floats:
        return np.asarray(np.median(uploads, axis=0))


class TrimmedMean(Rival):
    name = "trimmed-mean"

    def combine(self, uploads: Floats, liars: int) -> Floats:
        cut = min(liars, (len(uploads) - 1) // 2)
        return np.asarray(np.sort(uploads, axis=0)[cut : len(uploads) - cut].mean(axis=0))


class Krum(Rival):
    """The one upload that is closest to its nearest n - liars - 2 others."""

    name = "krum"

    def combine(self, uploads: Floats, liars: int) -> Floats:
        squares = np.einsum("ij,ij->i", uploads, uploads)
        distances = np.sort(squares[:, None] + squares - 2 * uploads @ uploads.T, axis=1)[:, 1:]
        return np.asarray(uploads[distances[:, : max(1, len(uploads) - liars - 2)].sum(axis=1).argmin()])


RIVALS = FedAvg, Median, TrimmedMean, Krum
