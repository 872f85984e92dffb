"""The table under CKKS: the RSP adds its masked vectors to the encrypted masks, and multiplies the ciphertexts."""

import os
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from tenseal import sealapi

from pripro_common import messages
from pripro_common.arrays import Floats, Integers
from pripro_common.crypto.masking import CLIP
from pripro_common.crypto.noise import FULL_WEIGHT
from pripro_common.crypto.randomness import gaussian
from pripro_common.errors import PeerError
from pripro_common.homomorphic import table
from pripro_common.homomorphic.ckks_layout import SLOTS, Layout, Slots, cheapest_layout
from pripro_common.homomorphic.seal_io import from_bytes, to_bytes

MODULUS_BITS = [60, 60, 60]
SCALE = 2.0**52
"""Products count in units of SENSITIVITY. Rescaled they have scale 2^44, so a coefficient may reach 2^15.

A coefficient is at most the mean size of the slots: 6,250 from MAX_COHORT liars, and 14,000 from MAX_DOSE. The
blinding, being random, adds less than 2,300.
"""

BLINDING = 4 * 4096
"""The standard deviation of the noise over all that the key holder must not read.

A person moves the imaginary parts by up to 4, when the other in their lane is a liar.
"""


class _Seal:
    """The parameters, which are fixed so that neither server takes them from the other."""

    def __init__(self) -> None:
        parameters = sealapi.EncryptionParameters(sealapi.SCHEME_TYPE.CKKS)
        parameters.set_poly_modulus_degree(2 * SLOTS)
        primes = sealapi.CoeffModulus.Create(2 * SLOTS, MODULUS_BITS)
        parameters.set_coeff_modulus(primes)
        self.context = sealapi.SEALContext(parameters, True, sealapi.SEC_LEVEL_TYPE.TC128)
        self.encoder = sealapi.CKKSEncoder(self.context)
        self.fresh = self.context.first_parms_id(), SCALE
        self.rescaled = self.context.last_parms_id(), SCALE**2 / primes[1].value()

    def encode(self, slots: Slots, stage: tuple[Any, float]) -> Any:
        plaintext = sealapi.Plaintext()
        self.encoder.encode(slots.tolist(), *stage, plaintext)
        return plaintext

    def receive(self, data: bytes, stage: tuple[Any, float]) -> Any:
        ciphertext = from_bytes(sealapi.Ciphertext, self.context, data)
        well_formed = ciphertext.size() == 2 and ciphertext.is_ntt_form() and not ciphertext.is_transparent()
        if not well_formed or (ciphertext.parms_id(), ciphertext.scale) != stage:
            raise PeerError("the ciphertext does not belong to this step of the table")
        return ciphertext


class KeyHolder(table.KeyHolder):
    def __init__(self, masks: table.Shares) -> None:
        self._masks = masks
        self._layout = cheapest_layout(masks.people, masks.taste, masks.length)
        self._seal = _Seal()
        keys = sealapi.KeyGenerator(self._seal.context)
        public_key, relinearisation_keys = sealapi.PublicKey(), sealapi.RelinKeys()
        keys.create_public_key(public_key)
        keys.create_relin_keys(relinearisation_keys)
        self.public = messages.encode((to_bytes(public_key), to_bytes(relinearisation_keys)))
        self._encryptor = sealapi.Encryptor(self._seal.context, keys.secret_key())
        self._decryptor = sealapi.Decryptor(self._seal.context, keys.secret_key())

    def encrypted_masks(self, batch: int) -> list[bytes]:
        weights, rows = self._masks.batch(batch, self._layout.batch_size)
        # Under the secret key a ciphertext is quicker to make, less noisy, and half of it travels as a seed.
        return [
            to_bytes(self._encryptor.encrypt_symmetric(plaintext))
            for plaintext in _encoded_factors(self._seal, self._layout, weights, rows)
        ]

    def open(self, blinded: list[bytes]) -> Integers:
        table.expect_count(blinded, self._layout.tiles)
        total = np.empty((self._masks.taste, self._masks.length))
        for tile, data in zip(self._layout.cut(total), blinded, strict=True):
            tile[:] = self._layout.lanes_of(tile, self.decrypt(data)).sum(axis=0)
        return np.rint(total * table.SENSITIVITY).astype(np.int64)

    def decrypt(self, data: bytes) -> Slots:
        """All that one blinded tile shows the key holder, in units of SENSITIVITY."""
        plaintext = sealapi.Plaintext()
        self._decryptor.decrypt(self._seal.receive(data, self._seal.rescaled), plaintext)
        return np.array(self._seal.encoder.decode_complex(plaintext), np.complex128)


class Multiplier(table.Multiplier):
    def __init__(self, public: bytes, masked: table.Shares) -> None:
        self._layout = cheapest_layout(masked.people, masked.taste, masked.length)
        super().__init__(masked, self._layout.batch_size)
        self._seal = _Seal()
        context = self._seal.context
        public_key, relinearisation_keys = messages.decode(public, tuple[bytes, bytes])
        self._encryptor = sealapi.Encryptor(context, from_bytes(sealapi.PublicKey, context, public_key))
        self._relinearisation_keys = from_bytes(sealapi.RelinKeys, context, relinearisation_keys)
        if not self._relinearisation_keys.has_key(2):
            raise PeerError("the relinearisation key is missing")
        self._evaluator = sealapi.Evaluator(context)
        self._tiles: list[Any] = []

    def _add(self, weights: Integers, rows: Integers, ciphertexts: list[bytes]) -> None:
        down = self._layout.down
        table.expect_count(ciphertexts, down + self._layout.across)
        factors = [self._seal.receive(data, self._seal.fresh) for data in ciphertexts]
        for factor, masked in zip(factors, _encoded_factors(self._seal, self._layout, weights, rows), strict=True):
            self._evaluator.add_plain_inplace(factor, masked)
        term = sealapi.Ciphertext()
        for index, (left, right) in enumerate(product(factors[:down], factors[down:])):
            self._evaluator.multiply(left, right, term)
            if index < len(self._tiles):
                self._evaluator.add_inplace(self._tiles[index], term)
            else:
                self._tiles.append(term)
                term = sealapi.Ciphertext()

    def _finish(self, dose: Integers) -> list[bytes]:
        blinded = []
        fresh = sealapi.Ciphertext()
        for tile, its_dose in zip(self._tiles, self._layout.cut(dose / table.SENSITIVITY), strict=True):
            self._evaluator.relinearize_inplace(tile, self._relinearisation_keys)
            self._evaluator.rescale_to_next_inplace(tile)
            # Added as a fresh encryption, since the key holder could otherwise trace its own ciphertexts in the tile.
            self._encryptor.encrypt(self._seal.encode(self._blinding(its_dose), self._seal.rescaled), fresh)
            self._evaluator.add_inplace(tile, fresh)
            blinded.append(to_bytes(tile))
        self._tiles.clear()
        return blinded

    def _blinding(self, dose: Floats) -> Slots:
        """Noise on every slot, imaginary parts and padding too, of which only each cell's lanes add up to its dose."""
        slots = (BLINDING * gaussian(2 * SLOTS, os.urandom)).view(np.complex128)
        lanes = self._layout.lanes_of(dose, slots)
        lanes -= lanes.mean(axis=0)
        lanes += dose / len(lanes)
        return slots


def _encoded_factors(seal: _Seal, layout: Layout, weights: Integers, rows: Integers) -> Iterator[Any]:
    vectors = rows / CLIP
    for slots in layout.factors(weights / FULL_WEIGHT * vectors[:, : layout.taste], vectors):
        yield seal.encode(slots, seal.fresh)
