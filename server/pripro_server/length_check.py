"""The RSP's half of the length check."""

from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

from pripro_common.homomorphic.comparison import Blinder
from pripro_common.length_check import distance, projection, triples
from pripro_common.messages import Agency, Opened
from pripro_server.inbox import Inbox

_blinder = lru_cache(maxsize=1)(Blinder)


def passing(inbox: Inbox, opened: Opened, failure: float, ppa: Agency) -> set[bytes]:
    """The pseudonyms whose uploads are short. An honest one is missed with a chance of `failure`."""
    round, everyone, passed = inbox.round, list(inbox.masked), set()
    columns = triples.columns(round)
    threshold = projection.threshold(columns, failure)
    with ThreadPoolExecutor(1) as meanwhile:
        for start in range(0, len(everyone), distance.BATCH):
            batch = everyone[start : start + distance.BATCH]
            points = meanwhile.submit(
                projection.points, [inbox.masked[each] for each in batch], opened.challenge, columns
            )
            from_ppa = ppa.begin_check(round, batch)
            hand = triples.rsp_hand([inbox.triples[each] for each in batch], round)
            share, hidden = distance.rsp_share(points.result(), hand, from_ppa, opened.challenge)
            blinded = _blinder(opened.comparison_key).blind(ppa.compare(round, hidden), share, threshold)
            passed.update(ppa.verdicts(round, blinded))
    return passed
