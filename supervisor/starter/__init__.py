"""What a project needs before its first round: relay.json and gauntlet/."""

from relay.supervisor.starter.scaffold import initialise

__all__ = ["initialise"]
