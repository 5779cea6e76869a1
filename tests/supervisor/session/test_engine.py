import json

from relay.supervisor.budget.account import Account
from relay.supervisor.config.models import Caps, Config, HarnessConfig
from relay.supervisor.process.watcher import Watcher
from relay.supervisor.session.engine import Engine
from relay.supervisor.session.spec import SessionSpec
from relay.supervisor.store.engine_paths import EnginePaths


def test_a_review_leaves_dollars_for_the_other_slots_unless_its_share_was_too_small(tmp_path):
    program, given = tmp_path / "claude.sh", tmp_path / "budgets"
    program.write_text(
        f"printf '%s\\n' \"$@\" | sed -n '/^--max-budget-usd$/{{n;p;}}' >> {given}; cat {tmp_path}/result"
    )
    config = Config(version=1, caps=Caps(usd=12.0), harness=HarnessConfig(command=["sh", str(program)]))
    account = Account(EnginePaths(tmp_path, tmp_path / "run", tmp_path / "private"), config)
    spec = SessionSpec("reviewer", "Review it.", tmp_path, config.harness, access="read", neutral=True)
    with Engine.open(account, config, Watcher()) as engine:
        engine.expect_builders(4)
        for ending in ("error_max_budget_usd", "success", "success"):
            (tmp_path / "result").write_text(json.dumps({"type": "result", "subtype": ending}) + "\n")
            engine.budget.release(engine.run(spec, beside_others=True).ticket.session)
    assert [float(usd) for usd in given.read_text().split()] == [3, 12, 3]
