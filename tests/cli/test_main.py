import re

from relay.cli.main import COMMANDS


def test_the_help_groups_every_command_by_when_it_is_needed(project):
    groups = project.relay("--help").stdout.split("\n\n")[3:]
    names = [re.findall(r"^  (\w+)  ", group, re.M) for group in groups]

    assert groups[0].startswith("To start:") and {"init", "doctor", "run"} <= set(names[0])
    assert [name for group in names for name in group] == COMMANDS
