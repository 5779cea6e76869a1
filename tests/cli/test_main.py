import re

from relay.cli.main import COMMANDS


def test_the_help_groups_every_command_by_job(project):
    jobs = project.relay("--help").stdout.split("\n\n")[3:]

    assert len(jobs) >= 4 and jobs[0].startswith("Set up:")
    assert [name for job in jobs for name in re.findall(r"^  (\w+)  ", job, re.M)] == COMMANDS
