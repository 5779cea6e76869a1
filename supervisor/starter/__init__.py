"""What a project needs before its first round: relay.json and gauntlet/."""

from relay.supervisor.starter.scaffold import initialise, plan

__all__ = ["initialise", "plan"]
