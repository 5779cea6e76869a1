"""Numbers that are given out in order and written down in the order that their work ends."""

from collections.abc import Container
from itertools import chain, count

MAX_GAP = 10_000


class Numbering:
    """Those that are written down. Only the gaps are stored, so it stays small."""

    def __init__(self) -> None:
        self.highest = 0
        self._gaps: set[int] = set()

    def __len__(self) -> int:
        return self.highest - len(self._gaps)

    def __contains__(self, number: int) -> bool:
        return 1 <= number <= self.highest and number not in self._gaps

    def can_add(self, number: int) -> bool:
        return 1 <= number <= self.highest + MAX_GAP and number not in self

    def add(self, number: int) -> None:
        self._gaps.update(range(self.highest + 1, number))
        self._gaps.discard(number)
        self.highest = max(self.highest, number)

    def next(self, given_out: Container[int] = ()) -> int:
        """The lowest that is free. One whose work came to nothing is thus used again."""
        return next(number for number in chain(sorted(self._gaps), count(self.highest + 1)) if number not in given_out)
