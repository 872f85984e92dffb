"""Times the encrypted table against two slower ways to the same numbers, on synthetic people's cube vectors.

1. Serving everyone: one CKKS table and each device's xᵀG, against the paper's literal Algorithm 1, which has no
   privacy. The literal algorithm is timed on a sample of requesters and scaled to all of them.
2. The Paillier table against the same table from plain phe calls, which are timed on a sample of people and of
   cells, and scaled to the whole table.
3. The CKKS table's time as people grow.

Times are processor seconds, both servers together, and every result is checked. The last line is JSON.
"""

import argparse
import json
import time
from itertools import product

import numpy as np
import phe

from pripro_common.crypto.masking import clip
from pripro_common.crypto.noise import FULL_WEIGHT
from pripro_common.homomorphic import table
from pripro_common.study import MAX_COHORT, Study
from pripro_common.tasks.cube import Cube
from pripro_simulations.baselines import literal
from pripro_simulations.populations.synthetic import synthetic_population
from pripro_simulations.studies import with_vocabulary

CKKS_TOLERANCE = 1e-4
SAMPLED_CELLS = 100


def timed(function, *arguments):
    start = time.process_time()
    result = function(*arguments)
    return result, time.process_time() - start


def require(holds, what):
    if not holds:
        raise SystemExit(f"{what} gave a wrong result")


def cube_vectors(people):
    population = synthetic_population(people, seed=0, days=1)
    study, _ = with_vocabulary(Study(participants=people), population)
    cube = Cube(Cube.Settings(), study)
    return np.array([clip(cube.prepare(person, {})) for person in population.people.values()]), cube.taste


def split(vectors):
    masks = np.random.default_rng(0).integers(-(2**27), 2**27, (4, *vectors.shape), np.int32).sum(axis=0)
    return vectors - masks, masks


def plain_table(vectors, taste):
    return FULL_WEIGHT * vectors[:, :taste].T @ vectors


def encrypted_table(scheme, masked, masks, taste):
    people, length = masks.shape
    terms = [FULL_WEIGHT] * people, taste, length
    holder = table.key_holder(scheme, masks, *terms)
    multiplier = table.multiplier(scheme, holder.public, masked, *terms)
    for batch in range(multiplier.batches):
        multiplier.add(batch, holder.encrypted_masks(batch))
    return holder.open(multiplier.finish(np.zeros((taste, length), np.int64)))


def time_table(scheme, vectors, taste):
    """The table, its seconds, and its largest error in units of one person's sensitivity."""
    found, seconds = timed(encrypted_table, scheme, *split(vectors), taste)
    error = np.abs(found - plain_table(vectors, taste)).max() / table.SENSITIVITY
    require(error <= (CKKS_TOLERANCE if scheme == "ckks" else 0), f"the {scheme} table")
    return found, seconds, error


def time_literal(vectors, taste, requesters):
    """Seconds for everyone, leaving out the making of their keys."""
    seconds = 0
    for number in range(requesters):
        own, others = vectors[number, :taste], np.delete(vectors, number, axis=0)
        answer, spent = timed(literal.Requester().ask, literal.Provider(others), own)
        require(answer.n == (others[:, :taste] @ own @ others).tolist(), "the literal algorithm")
        seconds += spent
    return seconds * len(vectors) / requesters


def time_plain_phe(vectors, taste, sampled_people):
    """Seconds for the whole table with a ciphertext for each mask value, and phe's own operators."""
    public_key, key = phe.generate_paillier_keypair(n_length=literal.KEY_BITS)
    sample = vectors[:sampled_people]
    masked, masks = split(sample)
    cells = list(product(range(taste), range(vectors.shape[1])))
    zero = public_key.encrypt(0)

    def cross_terms():
        totals = dict.fromkeys(cells, zero)
        for own, mask in zip(masked.tolist(), masks.tolist(), strict=True):
            encrypted = [public_key.encrypt(value) for value in mask]
            for i, j in cells:
                totals[i, j] += encrypted[j] * own[i] + encrypted[i] * own[j]
        return totals

    def opened(total):
        total.obfuscate()
        return key.decrypt(total)

    totals, multiplying = timed(cross_terms)
    chosen = cells[:: max(1, len(cells) // SAMPLED_CELLS)]
    found, opening = timed(lambda: [opened(totals[cell]) for cell in chosen])
    expected = sample[:, :taste].T @ sample - masked[:, :taste].T @ masked - masks[:, :taste].T @ masks
    require(found == [expected[cell] for cell in chosen], "plain phe")
    return multiplying * len(vectors) / sampled_people + opening * len(cells) / len(chosen)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--clients", type=int, default=300, help="people in the table (300)")
    parser.add_argument("--requesters", type=int, default=2, help="requesters timed in the literal algorithm (2)")
    parser.add_argument("--phe-people", type=int, default=1, help="people timed in plain phe calls (1)")
    parser.add_argument(
        "--growth", type=int, nargs="+", default=[1000, 2000, 4000], help="cohorts, of the same vectors repeated"
    )
    given = parser.parse_args()
    people, samples = given.clients, (given.requesters, given.phe_people)
    if not all(2 <= count <= MAX_COHORT for count in (people, *given.growth)):
        parser.error(f"--clients and --growth must be from 2 to {MAX_COHORT:,}")
    if not all(1 <= count <= people for count in samples):
        parser.error("--requesters and --phe-people must be from 1 to --clients")

    vectors, taste = cube_vectors(people)
    print(f"{people} synthetic people; the table is {taste} × {vectors.shape[1]}")
    time_table("ckks", vectors[:2], taste)  # So that no import is timed.

    found, ckks_s, error = time_table("ckks", vectors, taste)
    downloaded = found.astype(float)
    table_s = ckks_s + timed(lambda: [vector[:taste] @ downloaded for vector in vectors])[1]
    print(f"{table_s:10.2f} s  everyone served by the CKKS table (largest error {error:.1e})")
    literal_s = time_literal(vectors, taste, given.requesters)
    print(f"{literal_s:10.2f} s  by the literal algorithm, scaled from a sample of {given.requesters} requesters")
    print(f"{'':14}({literal.NOTICE})")

    _, paillier_s, _ = time_table("paillier", vectors, taste)
    print(f"{paillier_s:10.2f} s  the Paillier table (exact)")
    plain_phe_s = time_plain_phe(vectors, taste, given.phe_people)
    print(f"{plain_phe_s:10.2f} s  from plain phe calls, scaled from a sample of people ({given.phe_people}) and cells")

    growth_s = {}
    for count in given.growth:
        growth_s[count] = seconds = time_table("ckks", vectors[np.arange(count) % people], taste)[1]
        print(f"{seconds:10.2f} s  the CKKS table for {count:,} people, {1000 * seconds / count:.2f} ms each")

    figures = {
        "table_s": table_s,
        "literal_s": literal_s,
        "serving_speedup": literal_s / table_s,
        "paillier_s": paillier_s,
        "plain_phe_s": plain_phe_s,
        "paillier_speedup": plain_phe_s / paillier_s,
    }
    result = {"data": "synthetic", "clients": people, "taste": taste, "length": vectors.shape[1]}
    result |= {name: round(value, 2) for name, value in figures.items()}
    result |= {"ckks_error": error, "growth_s": {count: round(seconds, 2) for count, seconds in growth_s.items()}}
    result |= {"literal": literal.NOTICE, "sampled_requesters": given.requesters, "sampled_people": given.phe_people}
    print(json.dumps(result))


if __name__ == "__main__":
    main()
