"""Rows that are linked to the next row of their chain, or to -1."""

import numpy as np

from tracker.kernels.compiler import kernel


@kernel
def link_rows(owners: np.ndarray, upcoming: np.ndarray, links: np.ndarray) -> None:
    """Set (R,) `links` to the next row of each row's owner. `upcoming` is -1 for each owner; 0 is nobody."""
    for row in range(len(owners) - 1, -1, -1):
        links[row] = upcoming[owners[row]]
        if owners[row]:
            upcoming[owners[row]] = row


@kernel
def follow_links(links: np.ndarray, heads: np.ndarray, rows: np.ndarray, first_row: np.ndarray) -> None:
    """List in `rows` the chain from each head along `links`, and in `first_row` where each chain begins."""
    count = 0
    for chain in range(len(heads)):
        first_row[chain], row = count, heads[chain]
        while row >= 0:
            rows[count], row = row, links[row]
            count += 1
    first_row[len(heads)] = count
