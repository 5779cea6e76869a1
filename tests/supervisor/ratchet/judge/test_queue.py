"""The merge queue against a model in which a commit is the tuple of its rounds, in whatever order the slots finish."""

from dataclasses import dataclass, field

from hypothesis import given, settings
from hypothesis import strategies as st

from relay.supervisor.ratchet.judge.queue import MergeQueue

ROUNDS = range(1, 9)


@dataclass
class World:
    queue: MergeQueue
    breaking: list
    """Each is a set of rounds that no commit may hold together."""
    waiting: list = field(default_factory=lambda: list(ROUNDS))
    commits: dict = field(default_factory=dict)
    champions: list = field(default_factory=lambda: [()])
    losses: dict = field(default_factory=dict)

    def passes(self, commit):
        return not any(rounds <= set(commit) for rounds in self.breaking)

    def moves(self):
        """All that could happen next."""
        queue = self.queue
        ready = [number for number in self.waiting if number not in queue.places]
        found = [(self.join, ready[0])] if ready and len(queue.places) < queue.widest else []
        for number, place in queue.places.items():
            if not self.passes(self.commits[number]):
                if place.is_in_line or queue.is_due(number):
                    found.append((self.step_aside if place.is_in_line else self.lose, number))
            elif queue.is_stale(number) or queue.may_be_promoted(number):
                found.append((self.rejoin if queue.is_stale(number) else self.promote, number))
        return found

    def join(self, number):
        self.queue = self.queue.joined(number)
        place = self.queue.places[number]
        self.commits[number] = (*(self.commits[place.ahead] if place.ahead else place.champion), number)
        assert not place.is_in_line or number in self.queue.proven or self.risks <= self.queue.window

    def step_aside(self, number):
        self.queue = self.queue.stepped_aside(number)

    def rejoin(self, number):
        self.queue = self.queue.left(number, is_proven=True)

    def lose(self, number):
        assert self.commits[number][:-1] in self.champions, "it lost for the sake of a round that never got in"
        self.losses[number] = self.commits[number]
        self.waiting.remove(number)
        self.queue = self.queue.lost(number)

    def promote(self, number):
        assert self.commits[number][:-1] == self.champions[-1], "that commit was not checked on this champion"
        self.champions.append(self.commits[number])
        self.waiting.remove(number)
        self.queue = self.queue.promoted(number, self.commits[number])

    def drop_the_last(self):
        self.champions.append((*self.champions[-1][:-1], "dropped"))
        self.queue = self.queue.restarted(self.champions[-1])

    @property
    def risks(self):
        return len(set(self.queue.line) - self.queue.proven)

    def check(self):
        base = self.champions[-1]
        for number in self.queue.line:
            assert self.commits[number] == (*base, number), "the line is one chain from the champion"
            base = self.commits[number]
        assert 1 <= self.queue.window <= self.queue.widest


@settings(max_examples=300)
@given(
    st.integers(1, 8),
    st.lists(st.sets(st.sampled_from(ROUNDS), min_size=1, max_size=2), max_size=4),
    st.lists(st.integers(0, 20), max_size=60),
)
def test_every_round_gets_a_fair_verdict_and_the_champion_passed_as_it_stands(slots, breaking, choices):
    world = World(MergeQueue((), slots, slots), breaking)
    for choice in [*choices, *[0] * 300]:
        if not world.waiting:
            break
        moves = world.moves()
        assert moves, "it would wait for ever"
        move, number = moves[choice % len(moves)]
        world.drop_the_last() if choice == 20 else move(number)
        world.check()

    assert not world.waiting and all(map(world.passes, world.champions))
    if not breaking and 20 not in choices:
        assert world.champions[-1] == tuple(ROUNDS)


def test_the_window_halves_with_a_loss_and_rounds_beyond_it_are_judged_aside():
    queue = MergeQueue("c0", 4, 4).joined(1).joined(2).lost(1)
    assert not queue.places and queue.window == 2

    queue = queue.joined(2).joined(3).joined(4)
    assert queue.line == [2, 3] and queue.is_due(4) and not queue.may_be_promoted(4)
    queue = queue.promoted(2, "c2")
    assert queue.window == 3 and queue.is_stale(4) and queue.may_be_promoted(3)
