"""N-gram counts of several recognizers, side by side in one vector."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from spoken_lid.core.arrays import Array, Matrix
from spoken_lid.core.cache import Record
from spoken_lid.errors import ParameterError
from spoken_lid.systems.phones.decoder import Decoding

MAX_NGRAMS = 10_000_000
_DENSE_ORDER = 2
_SPARSE_CANDIDATES = 3  # phones a segment that enter soft n-grams above the dense order


class Block(NamedTuple):
    """One recognizer's n-grams of one order. The last phone varies fastest."""

    recognizer: int
    phones: int
    order: int
    columns: slice


def blocks(inventory_sizes: Sequence[int] | Array, order: int) -> Iterator[Block]:
    start = 0
    for recognizer, phones in enumerate(map(int, inventory_sizes)):
        for n in range(1, order + 1):
            yield Block(recognizer, phones, n, slice(start, start + phones**n))
            start += phones**n


def record_blocks(record: Record) -> list[Block]:
    return list(blocks(record["inventory_sizes"], int(record["order"][0])))


def count_ngrams(decodings: Sequence[Decoding], inventory_sizes: list[int], order: int) -> Record:
    """Counts of every order up to ``order``: expected ones where a decoding has posteriors.

    Past bigrams the record is sparse, and ``columns`` says where its counts belong.
    """
    layout = list(blocks(inventory_sizes, order))
    if layout[-1].columns.stop > MAX_NGRAMS:
        raise ParameterError(
            f"bag.order={order} makes {layout[-1].columns.stop:,} n-grams, past the limit of "
            f"{MAX_NGRAMS:,}; lower it, or use fewer recognizers or phones"
        )
    record = {"inventory_sizes": np.array(inventory_sizes), "order": np.array([order])}
    parts, columns = [], []
    for block in layout:
        phones, _, shares = decodings[block.recognizer]
        if shares is None:
            shares = (phones[:, None] == np.arange(block.phones)).astype(np.float32)
        if block.order > _DENSE_ORDER:
            found, counts = _sparse_counts(shares, block.order)
        else:
            counts = (
                shares.sum(axis=0) if block.order == 1 else (shares[:-1].T @ shares[1:]).ravel()
            )
        if order > _DENSE_ORDER:
            if block.order <= _DENSE_ORDER:
                found = np.flatnonzero(counts > 1e-3)
                counts = counts[found]
            columns.append(found + block.columns.start)
        parts.append(counts)
    record["counts"] = np.concatenate(parts, dtype=np.float32)
    if columns:
        record["columns"] = np.concatenate(columns).astype(np.int32)
    return record


def _sparse_counts(shares: Array, order: int) -> tuple[Array, Array]:
    positions = max(len(shares) - order + 1, 0)
    candidates = np.argsort(-shares, axis=1)[:, :_SPARSE_CANDIDATES]
    kept = np.take_along_axis(shares, candidates, axis=1)
    ngrams, weights = np.zeros((positions, 1), int), np.ones((positions, 1))
    for offset in range(order):
        rows, width = slice(offset, offset + positions), ngrams.shape[1] * kept.shape[1]
        ngrams = (ngrams[:, :, None] * shares.shape[1] + candidates[rows, None]).reshape(-1, width)
        weights = (weights[:, :, None] * kept[rows, None]).reshape(-1, width)
    found, places = np.unique(ngrams[weights > 1e-3], return_inverse=True)
    return found, np.bincount(places, weights[weights > 1e-3])


def count_matrix(records: Sequence[Record]) -> Matrix:
    """(sessions, n-grams) counts: CSR if the records are sparse."""
    records = list(records)
    if "columns" not in records[0]:
        return np.stack([record["counts"] for record in records])
    from scipy.sparse import csr_array

    counts, columns = (np.concatenate([r[name] for r in records]) for name in ("counts", "columns"))
    starts = np.cumsum([0, *(len(record["counts"]) for record in records)])
    width = record_blocks(records[0])[-1].columns.stop
    return csr_array((counts, columns, starts), shape=(len(records), width))


def ngram_name(inventories: dict[str, list[str]], order: int, column: int) -> tuple[str, str]:
    """The recognizer and the phones that a column counts."""
    layout = blocks([len(phones) for phones in inventories.values()], order)
    block = next(block for block in layout if column < block.columns.stop)
    name, phones = list(inventories.items())[block.recognizer]
    places = np.unravel_index(column - block.columns.start, (block.phones,) * block.order)
    return name, " ".join(phones[place] for place in places)
