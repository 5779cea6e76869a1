"""Writing relay.json and gauntlet/. Nothing that the user wrote is ever replaced."""

import json
import re
from collections.abc import Callable, Mapping
from importlib.resources import files as package_files
from pathlib import Path
from typing import Any

from relay.supervisor.config.load import Overrides, config_path, load_config, parse_config
from relay.supervisor.errors import RelayError
from relay.supervisor.harness import registry
from relay.supervisor.starter import settings
from relay.supervisor.store import files
from relay.supervisor.store.typed import MAX_BYTES, decode, locate, read_text
from relay.supervisor.text import one_line

IGNORE = "*\n!brief.md\n!criteria.md\n"


def initialise(
    root: Path,
    goal: str | None,
    overrides: Overrides,
    say: Callable[[str], None],
    judge: Mapping[str, Any] | None = None,
) -> None:
    """Write what is missing. Every refusal comes before the first write."""
    folder, path = root / "gauntlet", config_path(root)
    if folder.exists() and not folder.is_dir():
        raise RelayError(f"{folder} is a file, and Relay needs that name for its folder. Rename it.")
    wanted = {folder / ".gitignore": IGNORE, locate(folder / "criteria.md"): template("criteria.md")}
    wanted = {target: content for target, content in wanted.items() if not target.exists()}
    brief = locate(folder / "brief.md")
    if content := _brief(brief, None if goal is None else clean_goal(goal)):
        wanted[brief] = content
    if is_new := not path.exists():
        data = settings.draft(root, overrides, judge or {})
        config = parse_config(data, "The new relay.json")
        # It goes last: where it exists, the rest does.
        wanted[path] = json.dumps(data, indent=2, ensure_ascii=False) + "\n"
    else:
        config = overrides.apply(load_config(root))

    (folder / "sealed").mkdir(parents=True, exist_ok=True)
    for target, content in wanted.items():
        files.replace(target, content)
    if not wanted:
        return
    names = ", ".join(sorted(str(target.relative_to(root)) for target in wanted))
    say(f"Wrote {names}." + ("" if is_new else f" Kept {path.name}."))
    for name, value in settings.describe(config):
        say(f"  {name:<8} {one_line(value, 600)}")
    if is_new and not overrides.harness and not registry.detect():
        say("No coding CLI is on PATH. Install one, or try the scripted agent: `--harness stand-in`.")


def template(name: str) -> str:
    return package_files("relay.supervisor.starter").joinpath("templates", name).read_text(encoding="utf-8")


def clean_goal(goal: str) -> str:
    goal = decode(goal.encode(errors="surrogateescape"), "The goal").strip()
    if not goal:
        raise RelayError('The goal is blank. Say what to achieve, such as "make the tests pass".')
    if len(goal.encode()) > MAX_BYTES // 2:
        raise RelayError(f"The goal is larger than the limit of {MAX_BYTES // 2048} KiB. Shorten it.")
    return goal


def _brief(path: Path, goal: str | None) -> str | None:
    """What to write there, if anything."""
    if not path.exists():
        return (f"{goal}\n\n" if goal else "") + template("brief.md")
    if goal is None:
        return None
    written = read_text(path)
    if _lines(goal) in _lines(written):
        return None
    if not re.sub(r"(?s:<!--.*?-->)|(?m:^#+ .*$)", "", written).strip():
        return f"{goal}\n\n{written}"
    raise RelayError(
        f"{path} already holds another goal. To carry on with that one, give no goal. "
        'To archive its run and start on this one, run `relay init --new --goal "..."`.'
    )


def _lines(text: str) -> str:
    """In a form where whole lines can be found, whatever their spacing and letter case."""
    return "\n" + "".join(" ".join(line.split()) + "\n" for line in text.casefold().split("\n") if line.strip())
