import pytest

from relay.doctor.base import Context
from relay.doctor.run import examine
from relay.supervisor.ratchet.record.paths import RunPaths

AGENT = """\
echo $(($(cat score.txt) - 1)) > score.txt
echo '{"type":"usage","input_tokens":900,"output_tokens":100}'
relay round submit --summary lower --handover none
"""


class Doctor:
    """A healthy project, and the doctor run on it in this process."""

    def __init__(self, project):
        self.project = project
        project.commit({"score.txt": "9\n"})
        harness = {"name": "command", "command": ["sh", "-c", AGENT]}
        project.configure(harness=harness, checks=["true"], judge={"mode": "checks"})
        self.paths = RunPaths.discover(project.root)

    def look(self, name, fix=False):
        found = {check.id: finding for check, finding in examine(Context(self.project.root), [name], fix=fix)}
        assert list(found) == [name], found
        return found[name]

    def sees(self, name, status, detail="", fix=""):
        finding = self.look(name)
        assert (finding.status, detail in finding.detail, fix in finding.fix) == (status, True, True), finding
        assert bool(finding.fix) == (status in ("warn", "fail"))

    def repairs(self, name):
        assert self.look(name, fix=True).detail.startswith("Repaired.")
        self.sees(name, "pass")


@pytest.fixture
def doctor(project):
    return Doctor(project)
