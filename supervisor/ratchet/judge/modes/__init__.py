"""The ways in which a challenger that has passed the gates can win. To add one, write a module and list it here."""

from relay.supervisor.config.models import Config, JudgeMode
from relay.supervisor.ratchet.judge.modes.base import Mode
from relay.supervisor.ratchet.judge.modes.checks import ChecksMode
from relay.supervisor.ratchet.judge.modes.metric import MetricMode
from relay.supervisor.ratchet.judge.modes.panel import PanelMode
from relay.supervisor.ratchet.judge.modes.session import SessionMode
from relay.supervisor.ratchet.judge.modes.tasks import TasksMode

MODES: dict[JudgeMode, Mode] = {
    "checks": ChecksMode(),
    "metric": MetricMode(),
    "panel": PanelMode(),
    "session": SessionMode(),
    "tasks": TasksMode(),
}


def mode_of(config: Config) -> Mode:
    return MODES[config.judge.kind]
