"""One module for each way in which people keep a list of tasks.

Its `read` returns None for a list of another kind. The first that recognises a list reads it, so the most general
comes last.
"""

from collections.abc import Callable, Sequence

from relay.supervisor.ratchet.backlog.entries import Reading
from relay.supervisor.ratchet.backlog.formats import (
    checklist,
    feature_list,
    github,
    kiro,
    prd,
    ralphex,
    spec_kit,
    task_master,
)
from relay.supervisor.ratchet.backlog.formats.json_list import Node
from relay.supervisor.ratchet.backlog.formats.markdown import Document

MARKDOWN_FORMATS: Sequence[Callable[[Document], Reading | None]] = (
    ralphex.read,
    spec_kit.read,
    kiro.read,
    checklist.read,
)
JSON_FORMATS: Sequence[Callable[[Node], Reading | None]] = (
    prd.read,
    github.read,
    feature_list.read,
    task_master.read,
)
