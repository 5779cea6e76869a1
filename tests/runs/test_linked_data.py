"""A round that writes through a link to the user's data."""

import pytest

from tests.confined import plant

CARRY = [{"path": "corpus", "link": True}]


def with_corpus(scripted):
    scripted.commit({".gitignore": "corpus\n"})
    plant(scripted.root / "corpus/log")
    return plant(scripted.root / "corpus/cases/a.txt", "hard")


@pytest.mark.parametrize(
    "step",
    ["rm corpus/cases/a.txt; score 50", "echo 'echo easy > corpus/cases/a.txt' > check.sh; score 50"],
    ids=["by the builder", "by its code while it is judged"],
)
def test_the_run_stops_before_the_verdict_and_names_the_file(scripted, step):
    with_corpus(scripted)
    scripted.commit({"check.sh": "touch corpus/cache-$$; echo ran >> corpus/log"})
    sandbox = {"enabled": False, "write": ["corpus/log"]}
    scripted.plan(step, carry=CARRY, checks=["sh check.sh"], sandbox=sandbox)

    assert "during the run: corpus/cases/a.txt." in " ".join(scripted.relay("run", code=4).output.split())
    assert not any(line["promoted"] for line in scripted.ledger("verdict"))


def test_in_the_sandbox_it_is_read_only(scripted):
    case = with_corpus(scripted)
    step = "grep hard corpus/cases/a.txt && { rm corpus/cases/a.txt; score 50; }"
    scripted.plan(step, carry=CARRY, sandbox={"write": [str(scripted.agent)]})

    scripted.relay("run", "--once")

    assert case.read_text() == "hard" and scripted.ledger("verdict")[-1]["promoted"]
