"""How a command ended, and what it printed."""

from dataclasses import dataclass, field

from relay.supervisor.text import duration


@dataclass(frozen=True)
class CommandResult:
    exit_code: int | None
    timed_out: bool
    seconds: float
    stdout: str
    stderr: str
    raw: tuple[str, str] = field(default=("", ""), repr=False)
    """Both again with no secret hidden, if that was asked for. They are for parsing, never for storing or showing."""

    @property
    def passed(self) -> bool:
        return self.exit_code == 0 and not self.timed_out

    @property
    def ending(self) -> str:
        if self.timed_out:
            return f"timed out after {duration(self.seconds)}"
        if self.exit_code is not None and self.exit_code < 0:
            return f"was killed by signal {-self.exit_code}"
        return f"exited {self.exit_code}"

    def tail(self, limit: int = 1500) -> str:
        both = (self.stdout.strip(), self.stderr.strip())
        share = limit // 2 if all(both) else limit
        ends = (text if len(text) <= share else text[-share:].split("\n", 1)[-1] for text in both if text)
        return "\n".join(ends)
