"""The boxes and headings of a Markdown file, which all its dialects are read from."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from markdown_it import MarkdownIt
from markdown_it.token import Token

from relay.supervisor.ratchet.backlog.commands import all_of, every_line
from relay.supervisor.ratchet.backlog.dependencies import LABEL
from relay.supervisor.ratchet.backlog.entries import Edit, ListEntry, ListError, Status
from relay.supervisor.text import plain

MAX_NESTING = 32

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_BOX = re.compile(r"\[( {0,2}|[ ]?[xX✓✔][ ]?|[-~/])\](?![(\[:])(?:\\?\*(?=\s))?\s*")
_ALMOST_A_BOX = re.compile(r"(?:[-*+]|[•\u2013\u2014]\s*)\[[ xX]\](?![(\[])")
_OPEN_BOX = re.compile(r"\s*(?:[-*+]|\d+[.)]) +\[ \] ")
_QUOTED_HTML = re.compile(r"\s*<(?:!--|pre|script|style|textarea)", re.I)
_STRUCK = re.compile(r"~~(?:(?!~~).)+~~")
_SPAN = re.compile(r"(`++)((?:(?!\1).)+)\1")
_VERIFY = r"(?:^|(?<=[\s(]))[*_]{0,2}verify[*_]{0,2}\s?:[*_]{0,2}\s*"
_VERIFY_SPAN = re.compile(_VERIFY + r"(`++)((?:(?!\1).)+)\1(?: passes| succeeds)?[.)*_\s]*$", re.I | re.M)
_VERIFY_BLOCK = re.compile(_VERIFY + r"\Z", re.I)
_VERIFY_LIST = re.compile(rf"^{_VERIFY}\Z", re.I | re.M)
_DEPENDS = r"(?:depends on|blocked by)"
_DEPENDS_LINE = re.compile(rf"^\s*[*_]{{0,2}}{_DEPENDS}[*_]{{0,2}}:[*_]{{0,2}}(.+)$", re.I | re.M)
_DEPENDS_ASIDE = re.compile(rf"\({_DEPENDS}:?\s([^()]+)\)", re.I)
_DEPENDS_LIST = re.compile(rf"^[*_]{{0,2}}{_DEPENDS}[*_]{{0,2}}:[*_]{{0,2}}\Z", re.I | re.M)
_DEPENDS_LOOSELY = re.compile(
    rf"(?:^[*_]{{0,2}}(?:{_DEPENDS}|dependencies[*_]{{0,2}}:)|(?<=\s){_DEPENDS}:)[*_]{{0,2}} (.+)$", re.I | re.M
)
_CLEARLY_AN_ID = re.compile(
    rf"\bT\d+\b|(?:^|(?<=[,;&])|(?<= and ))\s*(?:#?[\d.]+|{LABEL.pattern})(?=\s*(?:$|[,;&]|and ))"
)


@dataclass(frozen=True)
class Heading:
    level: int
    title: str
    line: int


@dataclass
class Box:
    """A list item that opens with a box. Lines count from 0, and `end` is the first line after it."""

    line: int
    end: int
    mark: str
    title: str
    tick: Edit
    headings: Sequence[Heading]
    """Those that it stands under, outermost first."""
    bullets: Sequence[str]
    """The plain bullets that it is indented under."""
    children: list["Box"] = field(default_factory=list)

    @property
    def status(self) -> Status:
        if self.mark == "-" or (self.mark == "" and _STRUCK.fullmatch(self.title)):
            return "cancelled"
        return "open" if self.mark in ("", "~", "/") else "done"

    @property
    def section(self) -> str:
        return " > ".join([*(heading.title for heading in self.headings), *self.bullets])

    def with_descendants(self) -> Iterator["Box"]:
        yield self
        for child in self.children:
            yield from child.with_descendants()


class Document:
    def __init__(self, text: str) -> None:
        text = text.replace("\xa0", " ")  # Pasted text brings these. It moves no character.
        self.lines: list[str] = _LINE.findall(text)
        self.boxes: list[Box] = []
        """Only the outermost."""
        self.headings: list[Heading] = []
        self._offsets = [0, *accumulate(map(len, self.lines))]
        self._paragraphs: dict[int, str] = {}
        self._commands: dict[int, list[str]] = {}
        self._listed_commands: dict[int, list[str]] = {}
        self._listed_needs: dict[int, list[str]] = {}
        self._tokens = _parse(text)
        self._walk(self._tokens)

    def entry(self, box: Box) -> ListEntry:
        entry = self.passage(box.title, box.line, box.end)
        entry.status, entry.section, entry.tick = box.status, box.section, [box.tick]
        return entry

    def passage(self, title: str, start: int, end: int) -> ListEntry:
        """The task that these lines describe, with the proof and the dependencies that they state."""
        places = self._commands, self._listed_commands
        commands = [command for line in range(start, end) for place in places for command in place.get(line, ())]
        bare_title = _DEPENDS_ASIDE.sub("", _VERIFY_SPAN.sub("", title)).strip(" (")
        entry = ListEntry(bare_title or title, self.text(start, end), f"line {start + 1}", verify=all_of(commands))
        entry.span = self._offsets[start], self._offsets[min(end, len(self.lines))]
        prose = "\n".join([title, *(self._paragraphs[line] for line in range(start, end) if line in self._paragraphs)])
        entry.needs += _DEPENDS_LINE.findall(prose)
        entry.needs += [name for line in range(start, end) for name in self._listed_needs.get(line, ())]
        asides = _DEPENDS_ASIDE.findall(prose)
        entry.needs += [name for aside in asides for name in _CLEARLY_AN_ID.findall(aside)]
        entry.mentions += [*asides, *_DEPENDS_LOOSELY.findall(prose)]
        return entry

    def text(self, start: int, end: int) -> str:
        return textwrap.dedent("\n".join(line.rstrip("\r\n") for line in self.lines[start:end])).strip()

    def refuse_broken_boxes(self) -> None:
        """Markdown reads `-[ ] text` as prose, so the task would be lost without a word."""
        for start, paragraph in self._paragraphs.items():
            for number, line in enumerate(paragraph.split("\n"), start + 1):
                if _ALMOST_A_BOX.match(line.lstrip()):
                    raise ListError(
                        f"line {number}", "Markdown does not read this as a task.", "Start it with `- [ ] `."
                    )

        for token in filter(_hides_boxes, self._tokens):
            if boxes := [at for at in range(*token.map or (0,)) if _OPEN_BOX.match(self.lines[at])]:
                remedy = "Put a blank line before it and no indent, or put it in a code fence if it is none."
                raise ListError(f"line {boxes[0] + 1}", "Markdown does not read this as a task.", remedy)

    def refuse_stray_lines(self) -> None:
        """After a blank line, a proof or a dependency with no indent belongs to no task."""
        ends = {box.end for box in self.boxes if box.status == "open"}
        for start, paragraph in self._paragraphs.items():
            is_stray = start in ends and self.lines[start].startswith(paragraph.partition("\n")[0])
            if is_stray and (_VERIFY_SPAN.match(paragraph) or _DEPENDS_LINE.match(paragraph)):
                raise ListError(f"line {start + 1}", "this line belongs to no task.", "Indent it under its task.")

    def _walk(self, tokens: Sequence[Token]) -> None:
        above: list[Heading] = []
        items: list[Box | str] = []
        for index, token in enumerate(tokens):
            start = token.map[0] if token.map else 0
            if token.type == "heading_open" and not items:
                heading = Heading(int(token.tag[1]), " ".join(tokens[index + 1].content.split()), start)
                above = [*(outer for outer in above if outer.level < heading.level), heading]
                self.headings.append(heading)
            elif token.type == "list_item_open":
                items.append(self._item(tokens[index : index + 3], above, items))
            elif token.type == "list_item_close":
                items.pop()
            elif token.type == "inline":
                self._paragraphs[start] = token.content
                self._commands[start] = [found[2].strip() for found in _VERIFY_SPAN.finditer(token.content)]
            elif token.type == "fence" and index > 1 and _VERIFY_BLOCK.search(tokens[index - 2].content):
                self._commands[start] = [every_line(_without_prompts(token.content))]
            elif token.type == "bullet_list_open" and index > 1 and _VERIFY_LIST.search(tokens[index - 2].content):
                spans = [_SPAN.fullmatch(line) for line in _bullets(tokens, index)]
                self._listed_commands[start] = [span[2].strip() for span in spans if span and all(spans)]
            elif token.type == "bullet_list_open" and index > 1 and _DEPENDS_LIST.search(tokens[index - 2].content):
                self._listed_needs[start] = list(_bullets(tokens, index))

    def _item(self, opening: Sequence[Token], above: Sequence[Heading], outer: Sequence[Box | str]) -> Box | str:
        """A box, or the text of a plain bullet."""
        item, first = opening[0], opening[-1]
        if first.type != "inline" or not (item.map and first.map):
            return ""
        if not (found := _BOX.match(first.content)):
            return first.content.partition("\n")[0]
        line = first.map[0]
        inside = self._offsets[line] + self.lines[line].index("[") + 1
        box = Box(
            line=item.map[0],
            end=item.map[1],
            mark=found[1].strip(),
            title=plain(first.content[found.end() :].partition("\n")[0]).strip(),
            tick=Edit(inside, inside + len(found[1]), "x"),
            headings=above,
            bullets=[bullet for bullet in outer if isinstance(bullet, str) and bullet],
        )
        parent = next((one for one in reversed(outer) if isinstance(one, Box)), None)
        if not box.title:
            return ""
        (parent.children if parent else self.boxes).append(box)
        return box


def _parse(text: str) -> list[Token]:
    # A list and its item are two levels. Past its limit the parser drops the rest of the file in silence.
    deepest = 2 * MAX_NESTING + 2
    parser = MarkdownIt("commonmark", {"maxNesting": deepest + 2}).disable(["inline", "text_join", "reference"])
    tokens = parser.parse(text)
    if deep := next((token.map for token in tokens if token.level >= deepest and token.map), None):
        raise ListError(f"line {deep[0] + 1}", f"this is nested deeper than the limit of {MAX_NESTING}.", "Flatten it.")
    return tokens


def _hides_boxes(token: Token) -> bool:
    """Indented code or raw HTML, outside any item."""
    is_html = token.type == "html_block" and not _QUOTED_HTML.match(token.content)
    return token.level == 0 and (is_html or token.type == "code_block")


def _bullets(tokens: Sequence[Token], opening: int) -> Iterator[str]:
    """The first line of each item of the list that opens here. A box among them is a step of the task."""
    level = tokens[opening].level
    for index in range(opening + 1, len(tokens) - 2):
        if tokens[index].level == level:
            return
        if tokens[index].level == level + 1 and tokens[index].type == "list_item_open":
            line = tokens[index + 2].content.partition("\n")[0]
            if not (_BOX.match(line) or re.match(_VERIFY, line, re.I)):
                yield line


def _without_prompts(block: str) -> str:
    """In a pasted terminal session, the commands are the lines that open with `$ `."""
    if not block.startswith("$ "):
        return block
    return "".join(re.findall(r"^\$ ((?:.*\\\n)*.*\n?)", block, re.M))
