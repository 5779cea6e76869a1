"""What builders and reviewers left for the user to look at, folded from the ledger."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from relay.supervisor.ratchet.record.lines import NoChange, Submission, Verdict

RemarkKind = Literal["Caveat", "Reviewer's note", "Follow-up"]
_MOST_SHOWN = 30


@dataclass(frozen=True)
class Remark:
    kind: RemarkKind
    text: str
    session: int
    round: int | None = None
    """None for a session that changed nothing."""
    task: str | None = None

    @property
    def label(self) -> str:
        origin = f"round {self.round}" if self.round else f"session {self.session}"
        return f"{self.kind}, {origin}" + (f", task {self.task}" if self.task else "")


def remarks_on(one: Submission, verdict: Verdict | None) -> list[Remark]:
    """All that was said of one round, whether or not it won."""
    said: dict[RemarkKind, list[str]] = {
        "Caveat": one.caveats,
        "Reviewer's note": verdict.notes if verdict else [],
        "Follow-up": one.follow_ups,
    }
    task = one.task.id if one.task else None
    return [Remark(kind, text, one.session, one.round, task) for kind, texts in said.items() for text in texts]


class Remarks:
    """Caveats and reviewers' notes count only for work that is in the champion. Follow-ups always count."""

    def __init__(self) -> None:
        self._on_champion: list[Remark] = []
        self._follow_ups: dict[str, Remark] = {}
        self._carried: dict[str, list[Remark]] = {}
        """By task: the caveats of attempts whose work the next attempt starts from."""

    def listed(self) -> list[Remark]:
        """The weightiest kind first, and the newest first within each."""
        newest = self._on_champion[::-1]
        ordered = [*sorted(newest, key=lambda one: one.kind != "Caveat"), *reversed(self._follow_ups.values())]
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
        if verdict.promoted:
            self._on_champion += self._carried.pop(one.task.key, []) if one.task else []
            self._on_champion += [remark for remark in remarks if remark.kind != "Follow-up"]
        elif one.task and (verdict.conflicts or (verdict.task and verdict.task.carry_on)):
            self._carried.setdefault(one.task.key, []).extend(remark for remark in remarks if remark.kind == "Caveat")

    def take_no_change(self, line: NoChange) -> None:
        """With no work for it to be about, a caveat is one more thing to follow up."""
        self._add_follow_ups(Remark("Follow-up", text, line.session) for text in (*line.caveats, *line.follow_ups))

    def _add_follow_ups(self, remarks: Iterable[Remark]) -> None:
        for remark in remarks:
            self._follow_ups.setdefault(remark.text, remark)
