"""The ways in which a challenger that has passed the gates can win. To add one, write a module and list it here."""

from relay.supervisor.config.models import Config, JudgeMode
from relay.supervisor.ratchet.judge.modes.base import Mode
from relay.supervisor.ratchet.judge.modes.checks import ChecksMode
from relay.supervisor.ratchet.judge.modes.metric import MetricMode
from relay.supervisor.ratchet.judge.modes.panel import PanelMode
from relay.supervisor.ratchet.judge.modes.rework import ReworkMode
from relay.supervisor.ratchet.judge.modes.session import SessionMode
from relay.supervisor.ratchet.judge.modes.tasks import TasksMode
from relay.supervisor.store.inbox import ReworkRequest

MODES: dict[JudgeMode, Mode] = {
    "checks": ChecksMode(),
    "metric": MetricMode(),
    "panel": PanelMode(),
    "session": SessionMode(),
    "tasks": TasksMode(),
}


def mode_of(config: Config, rework: ReworkRequest | None = None) -> Mode:
    """The run's, or that of a round which answers this request."""
    return ReworkMode() if rework else MODES[config.judge.kind]
