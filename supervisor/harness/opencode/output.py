"""Reading opencode's output: progress, spend and refusals."""

from relay.supervisor.harness.base import Event, Failure, LaunchRequest, Progress, Reader, Tokens
from relay.supervisor.harness.fields import cost, count, dig, epoch, obj, string
from relay.supervisor.harness.opencode.start import LOG
from relay.supervisor.harness.reading import LogTail, ReplyTotals, note_denial, note_failure, step
from relay.supervisor.harness.refusals import Refusals, classify

_REFUSALS: Refusals = (
    ("auth", r"^ProviderAuthError "),
    ("rate_limit", r"(Free|Go)UsageLimitError|usage_limit_reached"),
)
_DENIALS = ("The user rejected permission", "The user has specified a rule")


def reader(request: LaunchRequest) -> Reader:
    return OpencodeReader(request)


def describe(event: Event) -> str | None:
    part = obj(event.get("part"))
    match event.get("type"):
        case "text":
            return string(part.get("text")) or None
        case "tool_use":
            state = obj(part.get("state"))
            return f"{step(part.get('tool'), state.get('input'))}\n{string(state.get('error'))}".strip() or None
        case "error":
            return f"error: {_message(obj(event.get('error')))}"
    return None


class _Steps:
    """Tokens and dollars of the steps that one source has shown."""

    def __init__(self) -> None:
        self.tally = ReplyTotals()
        self.usd: float | None = 0.0

    def add(self, part: Event, progress: Progress) -> None:
        counts, before = part.get("tokens"), self.tally.replies
        names = ("input", "output", "reasoning", "cache.read", "cache.write")
        given, output, reasoning, read, written = (progress.figure(dig(counts, name)) for name in names)
        tokens = Tokens(given, output + reasoning, read, written)
        self.tally.add(string(part.get("id")), tokens)
        if self.tally.replies > before and tokens.total and self.usd is not None:
            # A model that it has no price for costs 0, which must not pass for free.
            self.usd = self.usd + usd if (usd := cost(part.get("cost"))) else None


class OpencodeReader(Reader):
    """The stream has the main session's steps. The plugin's log has those of sub-agents too."""

    def __init__(self, request: LaunchRequest) -> None:
        super().__init__(request)
        self._streamed, self._logged = _Steps(), _Steps()
        self._tail = LogTail(request.scratch / LOG)
        self._wait: Failure | None = None

    def feed(self, event: Event) -> None:
        progress, part = self.progress, obj(event.get("part"))
        progress.session_id = progress.session_id or string(event.get("sessionID")) or None
        match event.get("type"):
            case "step_start":
                progress.turns += 1
                progress.result, progress.failure, progress.error = "", None, ""
            case "step_finish":
                self._streamed.add(part, progress)
            case "text":
                progress.action = progress.result = string(part.get("text"))
            case "tool_use":
                state = obj(part.get("state"))
                progress.action = step(part.get("tool"), state.get("input"))
                if string(state.get("error")).startswith(_DENIALS):
                    note_denial(self, progress.action, "")
            case "error":
                self._fail(obj(event.get("error")))

    def poll(self) -> None:
        progress = self.progress
        for line in self._tail.read(b"{"):
            match line.get("type"):
                case "step_finish":
                    self._logged.add(obj(line.get("part")), progress)
                case "idle" if line.get("sessionID") == progress.session_id:
                    progress.finished = True
                case "model":
                    progress.model = progress.model or string(line.get("model")) or None
                case "wait":
                    message, until = string(line.get("message")), epoch(line.get("until"))
                    self._wait = classify(_REFUSALS, message, status=429, resets_at=until)
        fullest = max(self._logged, self._streamed, key=lambda steps: steps.tally.tokens.total)
        progress.tokens = fullest.tally.tokens
        progress.cost_usd = fullest.usd if progress.tokens.total else None
        progress.failure = self._wait or progress.failure

    def finish(self, exit_code: int | None, stderr: str) -> None:
        self.poll()
        self.progress.spend_is_final = exit_code in (0, 1) and self.progress.tokens.total > 0

    def _fail(self, error: Event) -> None:
        data, message = obj(error.get("data")), _message(error)
        if error.get("name") == "MessageAbortedError":
            return
        codes = f"{string(error.get('name'))} {string(data.get('responseBody'))[:2000]}"
        note_failure(self, message, classify(_REFUSALS, message, status=count(data.get("statusCode")), codes=codes))


def _message(error: Event) -> str:
    return string(obj(error.get("data")).get("message")) or string(error.get("name"))
