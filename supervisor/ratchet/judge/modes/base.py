"""All that the rest of Relay may ask of a judge mode. A mode is pure: it has no clock, disk or process."""

from abc import ABC, abstractmethod

from relay.supervisor.config.models import Config
from relay.supervisor.evaluate.results import Measurement
from relay.supervisor.ratchet.judge.evidence import Decision, Evidence, Need


class Mode(ABC):
    roles: tuple[str, ...] = ()
    """The sessions that judging one round can take. No round starts unless the caps could cover them."""
    reads_criteria = False
    """Whether a model holds the round against the written criteria."""
    takes_votes = False
    """Whether its verdicts hold votes for the reports to draw."""
    counts_passes = False
    """Whether passing more checks is what wins, so that one which the champion fails is work to do."""
    reviews_missing_tests = False
    """Whether a test that vanished or is skipped goes to the mode, instead of losing the round."""
    caveat = ""
    """What somebody who reviews the result should know of how it was judged."""
    submit_flags = ""
    """What the builder adds to `relay round submit`."""

    @abstractmethod
    def step(self, evidence: Evidence) -> Decision | Need:
        """The verdict, or the next thing that it depends on."""

    @abstractmethod
    def tell_builder(self, config: Config, champion: Measurement | None) -> str:
        """How a round wins, for the builder's prompt. `champion` is None before the run has measured it."""

    @abstractmethod
    def tell_user(self, config: Config) -> list[str]:
        """How rounds are judged and then any advice, for `relay init`."""

    def metric(self, config: Config) -> str | None:
        """The command that gives a score, if this mode uses one."""
        return None

    def capture(self, config: Config) -> str | None:
        """The command that renders a commit, if this mode uses one."""
        return None

    def remark(self, champion: Measurement) -> str:
        """What the champion's checks mean for the run, for the doctor."""
        return ""
