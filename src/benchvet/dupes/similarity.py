"""Every pair of texts whose five-word runs overlap enough, found exactly and without trying all pairs."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

_WORD = re.compile(r"\w+")
_RUN = 5
_LEAST_FOR_A_TEMPLATE = 4
_BLOCK_WORK, _PAIRS_AT_ONCE = 20_000_000, 20_000
_SLACK = 1e-9
Pair = tuple[int, int, float]


def _runs(text: str) -> Any:
    """As 64-bit hashes. A text shorter than a run is one run."""
    words = _WORD.findall(text.lower())
    runs = set(zip(*(words[start:] for start in range(_RUN)), strict=False)) or ({tuple(words)} if words else set())
    return np.fromiter(map(hash, runs), np.int64, len(runs))


@dataclass(frozen=True)
class Corpus:
    matrix: Any
    """A row for each text and a column for each run, the rarest first."""
    template_runs: int

    @classmethod
    def of(cls, texts: Sequence[str], sets: Sequence[int]) -> "Corpus":
        """`sets` numbers each text's benchmark. What most texts of one benchmark share is its template."""
        runs = [_runs(text) for text in texts]
        rows = np.repeat(np.arange(len(texts), dtype=np.int32), [len(own) for own in runs])
        _, columns, counts = np.unique(np.concatenate(runs), return_inverse=True, return_counts=True)
        is_template, groups = np.zeros(len(counts), bool), np.asarray(sets)
        for members in [np.ones(len(texts), bool), *(groups == number for number in set(sets) if len(set(sets)) > 1)]:
            if members.sum() >= _LEAST_FOR_A_TEMPLATE:
                shared = np.bincount(columns[members[rows]], minlength=len(counts))
                is_template |= (shared >= _LEAST_FOR_A_TEMPLATE) & (2 * shared > members.sum())
        keep = ~is_template[columns]
        # A text that is nothing but the template is a copy of its likes, and must stay comparable.
        keep |= (np.bincount(rows[keep], minlength=len(texts)) == 0)[rows]
        rank = np.empty(len(counts), np.int32)
        rank[np.argsort(counts, kind="stable")] = np.arange(len(counts), dtype=np.int32)
        entries = (np.ones(keep.sum(), np.int32), (rows[keep], rank[columns[keep]]))
        matrix = sparse.csr_array(entries, shape=(len(texts), max(1, len(counts))))
        matrix.sort_indices()
        return cls(matrix, len(np.unique(columns[~keep])))

    def _prefixes(self, threshold: float) -> Any:
        """Two texts that reach the threshold share a run among the rarest of each (prefix filtering)."""
        sizes = np.diff(self.matrix.indptr)
        lengths = np.minimum(sizes, sizes - np.ceil(threshold * sizes - _SLACK).astype(int) + 1)
        prefixes = self.matrix.copy()
        position = np.arange(prefixes.nnz) - np.repeat(prefixes.indptr[:-1], sizes)
        prefixes.data[position >= np.repeat(lengths, sizes)] = 0
        prefixes.eliminate_zeros()
        return prefixes

    def work(self, threshold: float) -> float:
        return float((np.bincount(self._prefixes(threshold).indices).astype(float) ** 2).sum())

    def pairs(self, threshold: float) -> Iterator[Pair]:
        prefixes, sizes = self._prefixes(threshold), np.diff(self.matrix.indptr)
        unseen, transposed = sizes - np.diff(prefixes.indptr), prefixes.T.tocsr()
        work = np.cumsum(prefixes @ np.diff(transposed.indptr).astype(float)) // _BLOCK_WORK
        starts = [0, *(np.flatnonzero(np.diff(work)) + 1), len(sizes)]
        for start, end in pairwise(starts):
            shared = (prefixes[start:end] @ transposed).tocoo()
            a, b = shared.row + start, shared.col
            # Beyond the prefixes, they can share no more than the longer of the two rests.
            most = np.minimum(shared.data + np.maximum(unseen[a], unseen[b]), np.minimum(sizes[a], sizes[b]))
            possible = (a < b) & (most >= threshold * (sizes[a] + sizes[b] - most) - _SLACK)
            yield from self._verified(a[possible], b[possible], sizes, threshold)

    def _verified(self, first: Any, second: Any, sizes: Any, threshold: float) -> Iterator[Pair]:
        for start in range(0, len(first), _PAIRS_AT_ONCE):
            a, b = first[start : start + _PAIRS_AT_ONCE], second[start : start + _PAIRS_AT_ONCE]
            common = self.matrix[a].multiply(self.matrix[b]).sum(axis=1)
            similarity = common / (sizes[a] + sizes[b] - common)
            reached = similarity >= threshold - _SLACK
            yield from zip(a[reached].tolist(), b[reached].tolist(), similarity[reached].tolist(), strict=True)
