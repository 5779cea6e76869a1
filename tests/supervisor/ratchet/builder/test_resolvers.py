"""Which conflict the next builder gets."""

from types import SimpleNamespace

from relay.supervisor.ratchet.builder.job import plan_round
from relay.supervisor.ratchet.record.history import History

IDS = {"at": "", "commit": "0" * 40, "tree": "0" * 40, "summary": ""}


def test_one_builder_at_a_time_resolves_a_file_until_its_round_is_judged():
    history = History()
    state = SimpleNamespace(history=history, tasks=None, sessions=SimpleNamespace(used_notes=set()))

    def submit(number, **more):
        history.take({"kind": "round", "round": number, "session": number, "slot": 1, **IDS, **more})

    def judge(number, **more):
        verdict = {"promoted": False, "reason": "", "against": IDS["commit"], **more}
        history.take({"kind": "verdict", "round": number, **IDS, **verdict})

    history.take({"kind": "start", "round": 0, "run": "one", "frozen": {}, **IDS})
    for number, paths in enumerate((["a", "b"], ["b"], ["c"]), 1):
        submit(number)
        judge(number, conflicts=paths)
    live = []
    for session in (4, 5, 6):
        live.append(plan_round(state, session, None, live))
    assert [plan.resolves for plan in live] == [1, 3, None]

    submit(4, resolves=1)
    assert plan_round(state, 7, None, live[1:]).resolves is None
    judge(4)
    assert plan_round(state, 7, None, live[1:]).resolves == 2
