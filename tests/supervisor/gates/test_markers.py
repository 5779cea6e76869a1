from relay.supervisor.gates import markers
from relay.supervisor.gates.base import Candidate
from relay.supervisor.ratchet.record.paths import RunPaths

CONFLICT = "".join(f"{sign * 7}{rest}\r\n" for sign, rest in (("<", " HEAD\r\na"), ("=", "\r\nb"), (">", " theirs")))


def test_only_markers_that_a_commit_adds_lose(project):
    git, base = RunPaths.discover(project.root).git, project.commit({"manual": CONFLICT, "fixture": CONFLICT + "x\n"})

    def marked(files):
        loss = markers.gate(Candidate(git, None, None, project.commit(files), base, None), None)
        return loss and loss.names

    project.git("mv", "fixture", "moved")
    assert marked({"manual": "More.\n" + CONFLICT.replace("HEAD", "ours"), "README": "Heading\n=======\n"}) is None
    assert marked({"manual": CONFLICT * 2, "new file": CONFLICT}) == ["manual", "new file"]
