"""The symmetric co-occurrence matrix X, stored as half of its tiles.

Word w is row w // B of block w % B. Tile (a, b) holds the pairs between two blocks, and stands for tile
(b, a) too. B is odd, so the tiles with a + b ≡ r (mod B) share no block, and can be trained side by side.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ..cluster import current_cluster
from ..parallel import parallel_map, spans, thread_count, use_threads
from ..progress import Advance, stage
from .corpus import Corpus
from .counting import ENTRY, PAIR, UNIT
from .scanner import BREAK
from .segments import Counting
from .shards import count_shards
from .spool import Budget, Spool, check_disk

_ROWS_PER_BLOCK = 400
_MOST_BLOCKS = 255
_LONGEST_SEGMENT = 1 << 26  # Ctrl-C waits while one is indexed


@dataclass(frozen=True)
class Cooccurrences:
    size: int  # words
    bounds: np.ndarray  # (B, B + 1): tile (a, b) is pairs[bounds[a, b]:bounds[a, b + 1]]
    pairs: Spool

    @property
    def blocks(self) -> int:
        return len(self.bounds)

    def tile(self, a: int, b: int) -> np.ndarray:
        return self.pairs.read(int(self.bounds[a, b]), int(self.bounds[a, b + 1]))

    def round(self, number: int) -> list[tuple[int, int]]:
        """Tiles that share no block, the largest first. Rounds 0 to B − 1 cover every pair once."""
        a = np.arange(self.blocks)
        b = (number - a) % self.blocks
        sizes = self.bounds[a, b + 1] - self.bounds[a, b]
        return [(int(k), int(b[k])) for k in np.argsort(-sizes) if sizes[k]]

    def stripes(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """(i, j, X_ij) for the stored half of the matrix, a piece at a time."""
        for a, bounds in enumerate(self.bounds):
            pairs = self.pairs.read(int(bounds[0]), int(bounds[-1]))
            b = np.repeat(np.arange(self.blocks, dtype=np.int32), np.diff(bounds))
            rows, columns = pairs["row"].astype(np.int32), pairs["column"].astype(np.int32)
            yield rows * self.blocks + a, columns * self.blocks + b, np.exp(pairs["log_count"])

    def matrix(self) -> sparse.csr_array:
        rows, columns, counts = map(np.concatenate, zip(*self.stripes(), strict=True))
        counts[rows == columns] /= 2
        half = sparse.csr_array((counts, (rows, columns)), shape=(self.size, self.size))
        return half + half.T


def window_weights(corpus: Corpus, window: int) -> np.ndarray:
    """The weight of a neighbour at each distance: 1/distance, or 1 throughout a basket."""
    return np.ones(corpus.longest_basket) if corpus.longest_basket else 1 / np.arange(1, window + 1)


def count_row(corpus: Corpus, word: int, window: int) -> np.ndarray:
    """One word's row of X, without counting the others."""
    weights, row = window_weights(corpus, window), np.zeros(len(corpus.words))
    for span in spans(len(corpus.ids), 1 << 22):
        margin = min(len(weights), span.start)
        ids = np.append(corpus.ids.read(span.start - margin, span.stop + len(weights)), BREAK)
        for direction in (-1, 1):  # the added break stops both, since it is also at position −1
            reached = margin + np.flatnonzero(ids[margin : margin + span.stop - span.start] == word)
            for weight in weights:
                reached = reached[ids[reached + direction] != BREAK] + direction
                np.add.at(row, ids[reached], weight)
    return row


def count_cooccurrences(corpus: Corpus, window: int, budget: Budget) -> Cooccurrences:
    corpus.check_has_pairs()
    size, pairs = len(corpus.words), Spool(PAIR, budget)
    blocks = min(max(size // _ROWS_PER_BLOCK, 3), _MOST_BLOCKS) | 1
    counting = Counting(size, blocks, np.round(window_weights(corpus, window) * UNIT).astype(np.int64))
    if cluster := current_cluster():
        bounds = count_shards(cluster, counting, corpus.ids, pairs)
    else:
        bounds = _Counter(counting, corpus, pairs, budget).count()
    return Cooccurrences(size, np.array(bounds), pairs)


class _Counter:
    """Counts a segment of text at a time. Sums from all but the last segment wait in a spool."""

    def __init__(self, counting: Counting, corpus: Corpus, pairs: Spool, budget: Budget) -> None:
        self._counting, self._ids, self._pairs, self._budget = counting, corpus.ids, pairs, budget
        # Half of the working memory holds a segment and its index, and half the threads' stripes.
        self._segments = spans(len(self._ids), min(budget.working // 16, _LONGEST_SEGMENT))
        most_pairs = int(counting.row_limits(corpus.counts).sum()) // 2
        stripe_bytes = 2 * ENTRY.itemsize * most_pairs // counting.blocks + 16 * counting.size
        self._threads = max(1, min(thread_count(), budget.working // 2 // stripe_bytes))
        self._merge_entries = budget.working // (4 * ENTRY.itemsize * self._threads)
        self._waiting = Spool(ENTRY, budget)
        self._waiting_spans: list[list[tuple[int, int]]] = [[] for _ in range(counting.blocks)]

    def count(self) -> list[np.ndarray]:
        """Fill the spool of pairs, and return the bounds of each stripe's tiles."""
        segments = self._segments
        with (
            stage("counting pairs", len(segments) * self._counting.blocks) as advance,
            use_threads(self._threads),
        ):
            for number, segment in enumerate(segments[:-1]):
                self._count_segment(segment, self._set_aside, advance)
                if number == 0:  # the first segment shows how much room the others will take
                    needed = len(self._waiting) * ENTRY.itemsize * len(segments)
                    check_disk(self._budget.folder, needed - self._budget.spare)
            bounds = self._count_segment(segments[-1], self._finish, advance)
        self._waiting.close()
        return bounds

    def _count_segment(
        self, segment: slice, then: Callable[[int, np.ndarray], Any], advance: Advance
    ) -> list:
        indexed = self._counting.index(*self._counting.cut(self._ids, segment))

        def count(stripe: int) -> Any:
            result = then(stripe, self._counting.count(stripe, indexed))
            advance(1)
            return result

        return parallel_map(count, range(self._counting.blocks))

    def _set_aside(self, stripe: int, entries: np.ndarray) -> None:
        start = self._waiting.append(entries.copy())
        self._waiting_spans[stripe].append((start, start + len(entries)))

    def _finish(self, stripe: int, last: np.ndarray) -> np.ndarray:
        parts: list[np.ndarray] = []
        for start, stop in self._waiting_spans[stripe]:
            if len(parts) > 1 and sum(map(len, parts[1:])) > self._merge_entries:
                parts = [self._counting.merge(*parts)]
            parts.append(self._waiting.read(start, stop))
        pairs, bounds = self._counting.finish(stripe, *parts, last)
        return bounds + self._pairs.append(pairs)
