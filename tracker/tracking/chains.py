"""Rows linked into chains. A link is the index of the next row, which is always a later one, or NONE."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tracker.kernels.offline.links import follow_links, link_rows

NONE = -1
BATCH_ROWS = 1 << 15


def links_of(owners: np.ndarray) -> np.ndarray:
    """For each row with an owner above 0, the next row of the same owner."""
    links = np.empty(len(owners), np.int64)
    link_rows(owners.astype(np.int64), np.full(int(owners.max(initial=0)) + 1, NONE), links)
    return links


class Chains(NamedTuple):
    """Chains in the order of their first rows."""

    rows: np.ndarray  # (R,) chain after chain
    first_row: np.ndarray  # (C + 1,) where each begins in `rows`

    @classmethod
    def from_links(cls, links: np.ndarray, used: np.ndarray) -> "Chains":
        heads = used.copy()
        heads[links[links != NONE]] = False
        starts = np.flatnonzero(heads)
        chains = cls(np.empty(np.count_nonzero(used), np.int64), np.empty(len(starts) + 1, np.int64))
        follow_links(links, starts, *chains)
        return chains

    @property
    def heads(self) -> np.ndarray:
        return self.rows[self.first_row[:-1]]

    @property
    def tails(self) -> np.ndarray:
        return self.rows[self.first_row[1:] - 1]

    @property
    def owners(self) -> np.ndarray:
        """(R,) the chain of each of `rows`."""
        return np.repeat(np.arange(len(self.first_row) - 1), np.diff(self.first_row))

    def batches(self) -> Iterator[tuple[int, "Chains"]]:
        """Runs of whole chains that are small enough to work on, each with the number of its first."""
        cuts = self.first_row.searchsorted(np.arange(0, len(self.rows), BATCH_ROWS))
        for first, end in pairwise(sorted({*cuts.tolist(), len(self.first_row) - 1})):
            starts = self.first_row[first : end + 1]
            yield first, Chains(self.rows[starts[0] : starts[-1]], starts - starts[0])

    def sums(self, values: np.ndarray) -> np.ndarray:
        """(C,) of a value given for every row."""
        return np.add.reduceat(values[self.rows], self.first_row[:-1])

    def select(self, kept: np.ndarray) -> "Chains":
        """By a mask over `rows`. Chains left empty go, and the rest are ordered anew."""
        rows = self.rows[kept]
        firsts = np.flatnonzero(np.diff(self.owners[kept], prepend=NONE))
        return Chains(rows, np.append(firsts, len(rows)))._reordered(np.argsort(rows[firsts]))

    def joined(self, successors: np.ndarray) -> "Chains":
        """Longer chains, given the chain that follows each one, or NONE."""
        groups = Chains.from_links(np.ascontiguousarray(successors), np.ones(len(successors), bool))
        rows, first_row = self._reordered(groups.rows)
        return Chains(rows, first_row[groups.first_row])

    def vote(self, classes: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Each chain's class with the highest sum of scores."""
        labels, owners = classes[self.rows], self.owners
        runs = np.flatnonzero(np.append(True, (labels[1:] != labels[:-1]) | (owners[1:] != owners[:-1])))
        names, codes = np.unique(labels[runs], return_inverse=True)
        ballots, ballot_of_run = np.unique(owners[runs] * len(names) + codes, return_inverse=True)
        totals = np.bincount(ballot_of_run, np.add.reduceat(scores[self.rows], runs))
        ranked = ballots[np.lexsort((-totals, ballots // len(names)))]
        return names[ranked[np.unique(ranked // len(names), return_index=True)[1]] % len(names)]

    def _reordered(self, order: np.ndarray) -> "Chains":
        lengths = np.diff(self.first_row)[order]
        first_row = np.append(0, np.cumsum(lengths))
        shifts = np.repeat(self.first_row[order] - first_row[:-1], lengths)
        return Chains(self.rows[np.arange(len(shifts)) + shifts], first_row)
