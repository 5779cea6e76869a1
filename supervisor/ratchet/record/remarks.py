"""What builders, reviewers and the signals left for the user to look at, and what the user said to them."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, replace
from typing import Literal

from relay.supervisor.ratchet.record.lines import NoChange, Overruling, Submission, Verdict
from relay.supervisor.store.inbox import ReworkRequest
from relay.supervisor.text import one_line

RemarkKind = Literal["Rework not done", "Caveat", "Reviewer's note", "Signal", "Follow-up"]
_MOST_SHOWN = 30


@dataclass(frozen=True)
class Remark:
    kind: RemarkKind
    text: str
    session: int
    round: int | None = None
    """None for a session that changed nothing."""
    task: str | None = None
    is_reworked: bool = False
    """The work has changed since, so it may no longer be true."""

    @property
    def label(self) -> str:
        origin = f"round {self.round}" if self.round else f"session {self.session}"
        return (
            f"{self.kind}, {origin}"
            + (f", task {self.task}" if self.task else "")
            + ", since reworked" * self.is_reworked
        )


def remarks_on(one: Submission, verdict: Verdict | None) -> list[Remark]:
    """All that was said of one round, whether or not it won."""
    said: dict[RemarkKind, list[str]] = {
        "Caveat": one.caveats,
        "Reviewer's note": verdict.notes if verdict else [],
        "Signal": verdict.signals if verdict else [],
        "Follow-up": one.follow_ups,
    }
    task = one.task.id if one.task else None
    return [Remark(kind, text, one.session, one.round, task) for kind, texts in said.items() for text in texts]


def refused_work(drops: Sequence[Overruling], reworks: Sequence[ReworkRequest]) -> str:
    """Sections for the prompts of builders and reviewers. There are none until something is dropped or reworked."""
    return _dropped(drops) + _reworked(reworks)


def _reworked(requests: Sequence[ReworkRequest]) -> str:
    listed = "".join(f"- About round {one.round}: {one_line(one.text, 600)}\n" for one in requests[-_MOST_SHOWN:])
    rule = (
        "The user asked for these changes, and they have been made. New work must not undo one, even for a better "
        "score, unless the user has asked for that since."
    )
    return listed and f"\n# What the user has had changed\n\n{rule}\n\n{listed}"


def _dropped(drops: Sequence[Overruling]) -> str:
    listed = "".join(
        f"- Round {one.rounds[0]}: {one_line(one.summary)}\n  The user's reason: {one_line(one.reason, 2000)}\n"
        for one in drops[-_MOST_SHOWN:]
    )
    rule = "These rounds won, and the user took them out again. The same reasons hold against any new work."
    return listed and f"\n# What the user has refused\n\n{rule}\n\n{listed}"


class Remarks:
    """Follow-ups always count, and the others only for work that is in the champion."""

    def __init__(self, gone: Set[int], taken: Set[int]) -> None:
        """The history keeps both up to date: the wins that left the champion, and the losses that entered it."""
        self._gone, self._taken = gone, taken
        self._on_work: list[tuple[int, bool, Remark]] = []
        """Each with the round that holds the work, and whether that won."""
        self._follow_ups: dict[str, Remark] = {}
        self._reworks: dict[int, int] = {}
        """For each rework that won, the round that it changed."""
        self._unmet: dict[str, Remark] = {}
        """By the text of the user's request."""
        self._carried: dict[str, list[Remark]] = {}
        """By task: the caveats of attempts whose work the next attempt starts from."""

    def listed(self) -> list[Remark]:
        """The weightiest kind first, and the newest first within each."""
        entered = (entry for entry in reversed(self._on_work) if entry[1] or entry[0] in self._taken)
        reworked = {earlier for number, earlier in self._reworks.items() if number not in self._gone}
        held = ((number, remark) for number, _, remark in entered if number not in self._gone)
        newest = [replace(remark, is_reworked=number in reworked) for number, remark in held]
        unmet = [one for one in self._unmet.values() if one.round not in self._gone]
        ordered = [*unmet, *sorted(newest, key=lambda one: one.kind != "Caveat"), *reversed(self._follow_ups.values())]
        firsts: dict[str, Remark] = {}
        for one in ordered:
            firsts.setdefault(one.text, one)
        return list(firsts.values())

    def shown(self) -> list[tuple[str, str]]:
        """Labels and texts, few enough for a page or a pull request."""
        listed = self.listed()
        rows = [(one.label, one.text) for one in listed[:_MOST_SHOWN]]
        if rest := listed[_MOST_SHOWN:]:
            rows.append((f"And {len(rest)} more", "gauntlet/ledger.jsonl has them all, and relay show has a round's."))
        return rows

    def take_verdict(self, one: Submission, verdict: Verdict) -> None:
        remarks = remarks_on(one, verdict)
        self._add_follow_ups(remark for remark in remarks if remark.kind == "Follow-up")
        if one.rework and verdict.promoted:
            self._reworks[one.round] = one.rework.round
        carried = self._carried.pop(one.task.key, []) if one.task and verdict.promoted else []
        on_work = [*carried, *(remark for remark in remarks if remark.kind != "Follow-up")]
        self._on_work += [(one.round, verdict.promoted, remark) for remark in on_work]
        if one.task and not verdict.promoted and (verdict.conflicts or (verdict.task and verdict.task.carry_on)):
            self._carried.setdefault(one.task.key, []).extend(remark for remark in remarks if remark.kind == "Caveat")

    def take_no_change(self, line: NoChange) -> None:
        """With no work for it to be about, a caveat is one more thing to follow up."""
        self._add_follow_ups(Remark("Follow-up", text, line.session) for text in (*line.caveats, *line.follow_ups))

    def forget_unmet(self, text: str) -> None:
        self._unmet.pop(text, None)

    def take_unmet(self, last: Submission | NoChange, why: str) -> None:
        """`last` is the answer to a request for rework after which no builder tries again."""
        assert last.rework
        text = f'You asked: "{one_line(last.rework.text)}", but {why}'
        self._unmet[last.rework.text] = Remark("Rework not done", text, last.session, last.rework.round)

    def _add_follow_ups(self, remarks: Iterable[Remark]) -> None:
        for remark in remarks:
            self._follow_ups.setdefault(remark.text, remark)
