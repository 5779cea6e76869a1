"""The merge queue's decisions: what each round is judged on top of, and when its verdict counts. Pure.

The rounds *in line* are expected to win, so each is judged on top of the one ahead, all at once. When one loses, those
behind it lose their places and join again. A loss wastes their work, so the line is only as long as its window, which
grows by one with each win and halves with each loss.

A round that finds the line full is judged *aside*, on the champion alone. If it loses, it has held nobody up. If it
wins and the champion has moved, it joins the line as a proven round, which the window does not count.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Self


@dataclass(frozen=True)
class QueuePlace:
    ahead: int | None
    """The round that it is on top of, until that is promoted."""
    champion: str
    """With no round ahead, the commit that it is on top of."""
    is_in_line: bool
    """Whether others may be put on top of it."""


@dataclass(frozen=True)
class MergeQueue:
    champion: str
    widest: int
    window: int
    places: Mapping[int, QueuePlace] = field(default_factory=dict)
    """By round, in the order of joining."""
    proven: frozenset[int] = frozenset()

    @property
    def line(self) -> list[int]:
        return [number for number, place in self.places.items() if place.is_in_line]

    def is_due(self, number: int) -> bool:
        """Whether its base is or was the champion, so that a loss counts."""
        return self.places[number].ahead is None

    def is_stale(self, number: int) -> bool:
        """Whether its base is the champion no longer, so that a win does not count."""
        return self.is_due(number) and self.places[number].champion != self.champion

    def may_be_promoted(self, number: int) -> bool:
        """A win from aside would upset the whole line, so it lets those go first that joined before it."""
        first = next(one for one, place in self.places.items() if place.is_in_line or one == number)
        return first == number and self.is_due(number) and not self.is_stale(number)

    def joined(self, number: int) -> Self:
        line = self.line
        has_room = number in self.proven or len(set(line) - self.proven) < self.window
        place = QueuePlace(line[-1] if line and has_room else None, self.champion, has_room)
        return replace(self, places={**self.places, number: place})

    def stepped_aside(self, number: int) -> Self:
        """It is losing. It keeps its base, since its loss counts only if those ahead of it win."""
        places = self._without([one for one, place in self.places.items() if place.ahead == number])
        return replace(self, places=places | {number: replace(places[number], is_in_line=False)})

    def left(self, number: int, *, is_proven: bool = False) -> Self:
        """With no verdict that says anything of the odds."""
        proven = self.proven | {number} if is_proven else self.proven
        return replace(self, places=self._without([number]), proven=proven)

    def lost(self, number: int) -> Self:
        return replace(self.left(number), window=max(1, self.window // 2), proven=self.proven - {number})

    def promoted(self, number: int, commit: str) -> Self:
        rivals = [one for one in self.line if one != number and self.is_due(one)]
        places = {
            one: replace(place, ahead=None, champion=commit) if place.ahead == number else place
            for one, place in self._without(rivals).items()
            if one != number
        }
        window = min(self.widest, self.window + 1)
        return replace(self, champion=commit, window=window, places=places, proven=self.proven - {number})

    def restarted(self, champion: str) -> Self:
        """The user has changed the champion, so nothing that was found so far counts."""
        return replace(self, champion=champion, places={})

    def _without(self, numbers: Collection[int]) -> dict[int, QueuePlace]:
        """And without all that are on top of these."""
        gone = set(numbers)
        for number, place in self.places.items():
            if place.ahead in gone:
                gone.add(number)
        return {number: place for number, place in self.places.items() if number not in gone}
