"""A round wins when its builder says so."""

from relay.supervisor.config.models import Config
from relay.supervisor.evaluate.results import Measurement
from relay.supervisor.ratchet.judge.evidence import Decision, Evidence
from relay.supervisor.ratchet.judge.modes.base import Mode


class SessionMode(Mode):
    caveat = "Each win is the builder's own claim. No judge compared the versions."
    submit_flags = " --promote"

    def step(self, evidence: Evidence) -> Decision:
        if evidence.submission.promote:
            return Decision(True, "the session claimed the promotion, and the gates hold")
        return Decision(False, "the session did not claim the promotion with --promote")

    def tell_builder(self, config: Config, champion: Measurement | None) -> str:
        return (
            "It wins if you claim it with `--promote`. "
            "Leave that flag out unless it beats the champion by the brief's own method."
        )

    def tell_user(self, config: Config) -> list[str]:
        return ["session. The builder claims each promotion, and the checks still apply."]
