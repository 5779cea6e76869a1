"""One module for each way in which people keep a list of tasks.

Its `read` returns None for a list of another kind. The first that recognises a list reads it, so the most general
comes last. A Markdown reader need not look for the rules above its tasks, or for boxes that it leaves out.
"""

from collections.abc import Callable, Sequence
from pathlib import Path

from relay.supervisor.ratchet.backlog.entries import Reading
from relay.supervisor.ratchet.backlog.formats import (
    checklist,
    feature_list,
    front_matter,
    github,
    kiro,
    prd,
    spec_kit,
    task_headings,
    task_master,
)
from relay.supervisor.ratchet.backlog.formats.json_list import Node
from relay.supervisor.ratchet.backlog.formats.markdown import Document

MARKDOWN_FORMATS: Sequence[Callable[[Document], Reading | None]] = (
    task_headings.read,
    spec_kit.read,
    front_matter.read,
    kiro.read,
    checklist.read,
)
JSON_FORMATS: Sequence[Callable[[Node, Path], Reading | None]] = (
    prd.read,
    github.read,
    feature_list.read,
    task_master.read,
)
