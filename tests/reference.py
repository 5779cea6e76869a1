"""Writes the pages of the reference that click and pydantic already know. `make docs` runs it."""

import json
import re
import subprocess
import sys
from inspect import cleandoc

import click

from relay.cli.main import GROUPS, relay
from tests.support import REPOSITORY

COMMANDS = """\
# Commands

Every command works from any subfolder of your repository, and `--help` prints what stands here. See also the
[exit codes](scripting.md#exit-codes). `make docs` writes this page from `cli/`.
"""
KEYS = """\
# The keys of relay.json

[Configuration](configuration.md) has an example, and explains caps and deadlines. `make docs` writes this page from
`supervisor/config/models.py`.
"""
# Each object in relay.json: the heading of its table, and the page that says more.
SECTIONS = {
    "Config": ("Top level", "[your repository](repositories.md)"),
    "HarnessConfig": ("harness", "[harnesses](harnesses.md)"),
    "Prices": ("prices", "[prices](harnesses.md#prices)"),
    "Caps": ("caps", "[caps](configuration.md#caps)"),
    "SessionConfig": ("session", "[deadlines](configuration.md#deadlines)"),
    "CheckConfig": ("checks", "[the gates](gates.md)"),
    "Judge": ("judge", "[judging](judging.md), [noise](noise.md) and [suites](suites.md)"),
    "Constraint": ("constraints", "[constraints](gates.md#constraints)"),
    "Carry": ("carry", "[ignored files](repositories.md#ignored-files)"),
    "ExecutorConfig": ("executor", "[other machines](cluster.md#executors)"),
    "SandboxConfig": ("sandbox", "[the sandbox](sandbox.md)"),
}


def table(headings, rows):
    lines = ["| " + " | ".join(" ".join(cell.replace("|", "\\|").split()) for cell in row) + " |" for row in rows]
    return "\n".join([f"| {' | '.join(headings)} |", "|---" * len(headings) + "|", *lines]) + "\n"


def option_rows(command, context):
    records = [option.get_help_record(context) for option in command.params if isinstance(option, click.Option)]
    return [(f"`{flags}`", meaning) for flags, meaning in filter(None, records)]


def command_parts(command, name, parent, said=()):
    """An option that all commands of a group take stands once, under the group."""
    context = click.Context(command, parent, name)
    names = command.list_commands(context) if isinstance(command, click.Group) else []
    inner = {name: command.get_command(context, name) for name in names}
    each = [option_rows(one, context) for one in inner.values()]
    shared = [row for rows in each[:1] for row in rows if all(row in others for others in each)]
    yield f"### {context.command_path}\n"
    yield f"```text\n{' '.join([context.command_path, *command.collect_usage_pieces(context)])}\n```\n"
    yield cleandoc(command.help) + "\n"
    if rows := [row for row in option_rows(command, context) if row not in (*said, *shared)]:
        yield table(["Option", "Meaning"], rows)
    if shared:
        yield table(["Option of all its commands", "Meaning"], shared)
    for inner_name, one in inner.items():
        yield from command_parts(one, inner_name, context, shared)


def commands_page():
    root = click.Context(relay, info_name="relay")
    rows = [(job, ", ".join(f"[{name}](#relay-{name})" for name in names)) for job, names in GROUPS.items()]
    parts = [COMMANDS, table(["To", "Commands"], rows)]
    for job, names in GROUPS.items():
        parts.append(f"## {job}\n")
        for name in names:
            parts += command_parts(relay.get_command(root, name), name, root)
    return "\n".join(parts)


def kinds(value):
    if "$ref" in value:
        title = SECTIONS[value["$ref"].rpartition("/")[2]][0]
        return [f"[object](#{title})"]
    if "anyOf" in value:
        return [kind for one in value["anyOf"] for kind in kinds(one)]
    if "enum" in value:
        return [f"`{choice}`" for choice in value["enum"]]
    if value["type"] == "array":
        return [f"list of {' or '.join(kinds(value['items']))}"]
    return [] if value["type"] == "null" else [value["type"]]


def key_row(name, value, is_required):
    default = f"`{json.dumps(value['default'])}`" if "default" in value else "required" if is_required else ""
    meaning = re.sub(r"(?<!`)\$[A-Z_]+", r"`\g<0>`", value["description"])
    return f"`{name}`", ", ".join(kinds(value)), default, meaning


def keys_page(schema):
    models = {"Config": schema, **schema["$defs"]}
    parts = [KEYS]
    for name, (title, pages) in SECTIONS.items():
        model = models[name]
        rows = [key_row(key, value, key in model.get("required", ())) for key, value in model["properties"].items()]
        about = f"{model.get('description', '')} See {pages}.".strip()
        parts += [f"## {title}\n", f"{about}\n", table(["Key", "Type", "Default", "Meaning"], rows)]
    return "\n".join(parts)


def generated():
    schema = subprocess.check_output([sys.executable, "-m", "relay.supervisor.config.schema"], text=True)
    return {
        REPOSITORY / "docs/relay.schema.json": schema,
        REPOSITORY / "docs/reference/commands.md": commands_page(),
        REPOSITORY / "docs/reference/keys.md": keys_page(json.loads(schema)),
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)
