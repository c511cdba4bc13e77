"""Cuts an assignment with forbidden pairs into two in which every search succeeds (Dulmage and Mendelsohn).

A search that finds no free column has read all that it can reach, so it is by far the slowest. The columns
that it reached are scarce: each largest matching gives all of them to the rows that it reached. Those form
the TALL part, which is solved from its columns. In the rest, the WIDE part, every row gets a column.
"""

import numpy as np

from tracker.kernels.assignment.dense import COLUMN_OF, ROW_OF, SETTLED, VIA_ROW, augment
from tracker.kernels.assignment.sparse import UNMATCHED
from tracker.kernels.compiler import inlined
from tracker.kernels.lanes import lowest_bit

WIDE, TALL, NO_PART = range(3)
OF_ROWS, OF_COLUMNS = range(2)  # the rows of `parts`
WANTED, FREE, PLENTIFUL, UNSEEN = range(-4, 0)  # sets of columns, in the rows of `bits` after the matrix's
SETS = 4
ONE, ALL = np.uint64(1), ~np.uint64(0)


@inlined
def lowest_column(bits: np.uint64, word: int) -> int:
    return word * 64 + lowest_bit(bits)


@inlined
def find_parts(bits: np.ndarray, width: int, is_cut: bool, links: np.ndarray, parts: np.ndarray) -> None:
    """Give each row and column its part: NO_PART if it has no allowed pair, and TALL only if `is_cut`.

    `bits` (N + SETS, words) has a bit for each allowed pair. `links` is scratch, as in dense.py.
    """
    height, words = len(bits) - SETS, bits.shape[1]
    for word in range(words):
        bits[WANTED, word], bits[FREE, word], bits[PLENTIFUL, word] = 0, ALL, ALL
    for row in range(height):
        parts[OF_ROWS, row] = NO_PART
        for word in range(words):
            bits[WANTED, word] |= bits[row, word]
            if bits[row, word]:
                parts[OF_ROWS, row] = WIDE
        if is_cut and parts[OF_ROWS, row] == WIDE:
            _match_or_mark(bits, row, links, parts[OF_ROWS])
    for column in range(width):
        part = WIDE if _has(bits[PLENTIFUL], column) else TALL
        parts[OF_COLUMNS, column] = part if _has(bits[WANTED], column) else NO_PART


@inlined
def _has(columns: np.ndarray, column: int) -> bool:
    return (columns[column >> 6] >> np.uint64(column & 63)) & ONE == ONE


@inlined
def _match_or_mark(bits: np.ndarray, new_row: int, links: np.ndarray, row_parts: np.ndarray) -> None:
    """Match the row at any cost, breadth first. If it cannot be, all that the search reached is TALL."""
    row_of, column_of, via_row, queue = links[ROW_OF], links[COLUMN_OF], links[VIA_ROW], links[SETTLED]
    for word in range(bits.shape[1]):
        bits[UNSEEN, word] = bits[PLENTIFUL, word]
    column_of[new_row], queue[0], done, queued = UNMATCHED, new_row, 0, 1
    while done < queued:
        row = queue[done]
        done += 1
        end = _take_free(bits, row)
        if end != UNMATCHED:
            via_row[end] = row
            augment(links, end)
            return
        for word in range(bits.shape[1]):
            reached = bits[row, word] & bits[UNSEEN, word]
            bits[UNSEEN, word] ^= reached
            while reached:
                column = lowest_column(reached, word)
                via_row[column], queue[queued] = row, row_of[column]
                queued, reached = queued + 1, reached & (reached - ONE)
    for word in range(bits.shape[1]):
        bits[PLENTIFUL, word] = bits[UNSEEN, word]
    for position in range(queued):
        row_parts[queue[position]] = TALL


@inlined
def _take_free(bits: np.ndarray, row: int) -> int:
    for word in range(bits.shape[1]):
        free = bits[row, word] & bits[FREE, word]
        if free:
            bits[FREE, word] ^= ONE << np.uint64(lowest_bit(free))
            return lowest_column(free, word)
    return UNMATCHED
