"""The stand-in's program. It holds no model: its token counts are made up, and it costs nothing.

As a builder it adds a line to STAND-IN.md, or plays its session's step from the TOML script named by its argument.
As a judge it prefers the candidate whose STAND-IN.md is longer.
"""

import json
import os
import signal
import subprocess
import sys
import time
import tomllib
from pathlib import Path
from typing import Any

NOTES = "STAND-IN.md"
_BEAT_SECONDS = 0.3


def main(arguments: list[str]) -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    prompt = sys.stdin.buffer.read()
    _say("This is the scripted stand-in. No model is running.")
    _spend(len(prompt) // 4)
    match os.environ.get("RELAY_ROLE"):
        case "builder":
            return _build(_scripted(Path(arguments[0])) if arguments else _improvised())
        case "judge":
            _emit(type="result", text=json.dumps(_vote()))
        case _:
            _emit(type="result", text="The stand-in plays only the builder and the judge.")
    return 0


def _scripted(script: Path) -> dict[str, Any]:
    steps = tomllib.loads(script.read_text(encoding="utf-8"))["session"]
    step: dict[str, Any] = steps[(int(os.environ["RELAY_SESSION"]) - 1) % len(steps)]
    return step


def _improvised() -> dict[str, Any]:
    notes = _notes(Path()) or "# Written by Relay's scripted stand-in\n\nIt shows how a run goes. Do not merge it.\n\n"
    line = f"- Round {os.environ['RELAY_ROUND']} added this line.\n"
    return {"summary": f"Add a line to {NOTES} (scripted)", "files": {NOTES: notes + line}}


def _build(step: dict[str, Any]) -> int:
    for name, content in step.get("files", {}).items():
        _say(f"Editing {name}")
        Path(name).write_text(content, encoding="utf-8")
        _spend(len(content))
        time.sleep(step.get("seconds", 0))
    if hang := step.get("hang"):
        _say(hang)
        signal.pause()
    _say("Running `relay round submit`")
    notes = step.get("handover", "The stand-in is scripted, so it has no advice for the next builder.")
    argv = ["relay", "round", "submit", "--summary", step["summary"], "--handover", notes, "--promote"]
    argv += ["--caveat", step["caveat"]] if "caveat" in step else []
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL) as submit:
        while submit.returncode is None:
            try:
                submit.wait(_BEAT_SECONDS)
            except subprocess.TimeoutExpired:
                print(flush=True)  # On a busy machine, silence here would look like a hang.
    _emit(type="result", text="The submit was refused." if submit.returncode else f"Submitted: {step['summary']}")
    return submit.returncode


def _vote() -> dict[str, str]:
    a, b = (len(_notes(Path(side))) for side in "AB")
    winner = "tie" if a == b else "A" if a > b else "B"
    return {"winner": winner, "gap": f"The scripted judge compared only the length of {NOTES}."}


def _notes(folder: Path) -> str:
    path = folder / NOTES
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""


def _spend(tokens: int) -> None:
    _emit(type="usage", input_tokens=tokens, output_tokens=200, cache_read_tokens=5000, cost_usd=0)


def _say(text: str) -> None:
    _emit(type="text", text=text)


def _emit(**event: object) -> None:
    print(json.dumps(event), flush=True)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
