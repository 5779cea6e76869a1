"""The scheduler against a model of a run, in whatever order its slots finish."""

from dataclasses import dataclass, field, replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from relay.supervisor.errors import Stop
from relay.supervisor.ratchet.schedule.scheduler import (
    End,
    Idle,
    Layout,
    Situation,
    StartBuilding,
    StartDetecting,
    StartJudging,
    StartOverruling,
    WaitOutHold,
    next_action,
)
from relay.supervisor.store.numbering import Numbering

EVENTS = ("submit", "end", "verdict", "hold", "release", "crowd", "plateau", "win")
PAUSE = Stop("paused")


@dataclass
class World:
    layout: Layout
    cap: int
    numbers: Numbering = field(default_factory=Numbering)
    building: dict = field(default_factory=dict)
    waiting: list = field(default_factory=list)
    judging: dict = field(default_factory=dict)
    judged: list = field(default_factory=list)
    is_held: bool = False
    is_crowded: bool = False
    is_stopping: bool = False

    @property
    def slots(self):
        return len(self.layout.builders)

    def situation(self):
        in_work = set(self.building.values())
        is_over = self.is_stopping or len(self.numbers) >= self.cap
        return Situation(
            layout=self.layout,
            building=set(self.building),
            rounds=len(self.numbers) + len(in_work - set(self.waiting)),
            round_cap=self.cap,
            ready=[number for number in self.waiting if number not in in_work and number not in self.judging.values()],
            judging=set(self.judging),
            stop=Stop("over") if is_over else None,
            has_room=not (self.is_crowded and self.building),
            is_held=self.is_held,
        )

    def obey(self):
        """Until the scheduler has nothing more to start. Returns its last word."""
        while True:
            match action := next_action(now := self.situation()):
                case StartBuilding(slot):
                    assert slot not in self.building and not (now.stop or self.is_held) and now.has_room
                    assert len(now.ready) + len(self.judging) < self.slots
                    self.building[slot] = self.numbers.next(self.building.values())
                case StartJudging(slot, number):
                    assert slot in self.layout.judges and slot not in self.judging
                    assert number == now.ready[0] and number not in self.building.values()
                    self.judging[slot] = number
                case WaitOutHold():
                    assert not (self.building or self.waiting)
                    self.is_held = False
                case _:
                    return action

    def happen(self, event, which):
        slot = sorted(self.building)[which % len(self.building)] if self.building else None
        if event == "submit" and slot is not None and self.building[slot] not in self.waiting:
            self.numbers.add(self.building[slot])
            self.waiting.append(self.building[slot])
        elif event == "end" and slot is not None:
            del self.building[slot]
        elif event == "verdict" and self.judging:
            self.judged.append(self.judging.pop(sorted(self.judging)[which % len(self.judging)]))
            self.waiting.remove(self.judged[-1])
        elif event in ("hold", "release"):
            self.is_held, self.is_crowded = event == "hold", False
        elif event == "crowd":
            self.is_crowded = True
        elif event in ("plateau", "win"):
            self.is_stopping = event == "plateau"

    def check(self, action):
        assert len(self.numbers) <= self.cap and self.numbers.highest <= self.cap
        assert len(self.building) <= self.slots and not self.building.keys() & self.judging.keys()
        assert len(set(self.building.values())) == len(self.building)
        if self.slots == 1:
            assert not (self.building and self.judging)
        if isinstance(action, End):
            assert not (self.building or self.waiting)
            return
        assert self.building or self.judging, "it would wait for ever"
        now = self.situation()
        has_reason = now.stop or self.is_held or not now.has_room or now.rounds >= self.cap or action.is_judging_behind
        assert has_reason or {*self.building, *self.judging} >= {*self.layout.builders}, "a free slot was left idle"


@settings(max_examples=300)
@given(
    st.integers(1, 6),
    st.integers(1, 12),
    st.lists(st.tuples(st.sampled_from(EVENTS + EVENTS[:3] * 3), st.integers(0, 5)), max_size=80),
)
def test_no_interleaving_passes_the_cap_idles_a_slot_or_leaves_a_round_unjudged(slots, cap, events):
    world = World(Layout.of(slots), cap)
    to_the_end = [("submit", 0), ("end", 0), ("verdict", 0)] * 40
    for event, which in [*events, *to_the_end]:
        world.check(action := world.obey())
        if isinstance(action, End):
            break
        world.happen(event, which)

    assert isinstance(action, End) and len(set(world.judged)) == len(world.judged) == len(world.numbers)
    assert world.is_stopping or sorted(world.judged) == list(range(1, cap + 1))


def test_a_start_waits_for_its_stagger_and_judging_does_not():
    now = {"layout": Layout.of(3), "building": {1}, "rounds": 2, "round_cap": None, "judging": set(), "stagger": 2.5}
    assert next_action(Situation(ready=[], **now)) == Idle(2.5)
    assert next_action(Situation(ready=[1], **now)) == StartJudging(0, 1)


def test_a_pause_leaves_waiting_rounds_for_the_next_start():
    assert next_action(Situation(Layout.of(2), set(), set(), 1, None, [1], stop=PAUSE, may_judge=False)) == End(PAUSE)


@pytest.mark.parametrize("builders", [2, 3, 8])
def test_with_several_builders_no_slot_has_two_jobs(builders):
    layout = Layout.of(builders)
    assert len(layout.builders) == builders and layout.second_seats.keys() == set(layout.judges)
    assert len(layout.every) == builders + 2 * len(layout.judges)


@pytest.mark.parametrize(
    ("changes", "action"),
    [
        ({}, StartBuilding(1)),
        ({"stagger": 5}, StartBuilding(1)),
        ({"has_work": False}, Idle()),
        ({"must_overrule": True, "ready": [1]}, StartOverruling(0)),
        ({"must_overrule": True, "must_detect": True}, StartDetecting(0)),
        ({"must_detect": True}, StartDetecting(0)),
        ({"must_overrule": True, "judging": {0}}, Idle()),
        ({"must_overrule": True, "layout": Layout.of(1), "building": {0}}, Idle()),
        ({"must_overrule": True, "may_judge": False, "stop": PAUSE}, End(PAUSE)),
        ({"judging": {0}}, StartBuilding(1)),
        ({"judging": {0, 3}}, Idle(is_judging_behind=True)),
        ({"judging": {0, 3}, "ready": [3]}, Idle(is_judging_behind=True)),
    ],
)
def test_what_comes_before_a_new_builder(changes, action):
    assert next_action(replace(Situation(Layout.of(2), set(), set(), 0, None, []), **changes)) == action
