"""What a project needs before its first round: relay.json and gauntlet/."""

from relay.supervisor.init.scaffold import initialise, plan

__all__ = ["initialise", "plan"]
