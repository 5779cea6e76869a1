"""The manual's commands, configuration examples, tables and links are true."""

import json
import re
import shlex

import click
import jsonschema
import pytest
from jinja2 import Environment, meta

from relay.cli.main import relay
from relay.supervisor.config.load import parse_config
from relay.supervisor.errors import Exit
from tests import reference
from tests.support import REPOSITORY

PAGES = {path: path.read_text() for path in [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").rglob("*.md"))]}
SCHEMA = REPOSITORY / "docs/relay.schema.json"


def name_of(path):
    return str(path.relative_to(REPOSITORY))


def page(name):
    return PAGES[REPOSITORY / "docs/reference" / name]


def commands_in(text):
    fenced = "\n".join(re.findall(r"^```sh\n(.*?)^```", text.replace("\\\n", " "), re.M | re.S))
    return re.findall(r"`(relay [^`\n]+)`", text) + re.findall(r"^relay .*", fenced, re.M)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_documented_commands_and_flags_exist(page):
    for line in commands_in(PAGES[page]):
        command, words = relay, shlex.split(line, comments=True)[1:]
        while isinstance(command, click.Group) and words and not words[0].startswith("-"):
            command = command.get_command(None, words.pop(0))
            assert command, line
        known = {"--help", *(name for option in command.params for name in option.opts + option.secondary_opts)}
        assert {word for word in words if re.fullmatch("--[a-z-]+", word)} <= known, line


def test_every_exit_code_is_documented():
    text = page("scripting.md")
    assert [int(code) for code in re.findall(r"^\| (\d+) \|", text, re.M)] == list(Exit)


def test_configuration_examples_load_and_fit_the_schema():
    blocks = [block for text in PAGES.values() for block in re.findall(r"^```json\n(.*?)^```", text, re.M | re.S)]
    examples = [json.loads(block) for block in blocks if '"version": 1' in block]
    assert len(examples) >= 5
    for example in [*examples, json.loads((REPOSITORY / "relay.json").read_text())]:
        parse_config(example, "The example")
        jsonschema.validate(example, json.loads(SCHEMA.read_text()))


def test_the_generated_pages_are_up_to_date():
    stale = [path.name for path, text in reference.generated().items() if path.read_text() != text]
    assert stale == [], "run `make docs`"


def test_every_page_is_in_the_index():
    index = REPOSITORY / "docs/README.md"
    linked = {index.parent / target for target in re.findall(r"\]\(([^)#]+)", PAGES[index])}
    assert set(PAGES) - linked == {REPOSITORY / "README.md", index}


def test_every_variable_of_the_builders_prompts_is_documented():
    for path in (REPOSITORY / "supervisor/ratchet/builder/templates").glob("*.md"):
        text = path.read_text()
        names = meta.find_undeclared_variables(Environment().parse(text)) - {*re.findall(r"% set (\w+)", text)}
        assert [name for name in names if f"`{name}`" not in page("builder.md")] == []


def test_every_field_of_a_real_record_is_documented(scripted):
    scripted.plan("relay round submit --no-change --summary none", "score 90", judge={}, caps={"rounds": 1})
    scripted.steps("judge", rest="honest")
    scripted.run()
    words = {word for line in scripted.sessions + scripted.ledger() for word in (*line, line.get("kind", "v"))}
    assert [word for word in words if f"`{word}`" not in page("record.md")] == []


@pytest.mark.parametrize("page", [*PAGES, REPOSITORY / "CHANGELOG.md"], ids=name_of)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = (page.parent / target).resolve() if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings], anchor


def test_shell_completion(project):
    env = {"_RELAY_COMPLETE": "bash_complete", "COMP_WORDS": "relay run --max-t", "COMP_CWORD": "2"}
    assert project.relay(env=env).stdout.strip() == "plain,--max-tokens"
