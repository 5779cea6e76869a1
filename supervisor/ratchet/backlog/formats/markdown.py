"""The boxes and headings of a Markdown file, which all its dialects are read from."""

import re
import textwrap
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from relay.supervisor.ratchet.backlog.commands import all_of, every_line
from relay.supervisor.ratchet.backlog.dependencies import ID, LABEL
from relay.supervisor.ratchet.backlog.entries import Edit, ListEntry, ListError, Status, refuse_too_many
from relay.supervisor.text import clip, one_line, plain

MAX_NESTING = 32
MAX_LINES = 200_000
_MOST_TOKENS = 300_000
_LONGEST_CONTEXT = 5_000
"""Of text that is repeated in every task under it."""

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_DONE_MARK = r"(?i:x|done)|[✓✔✅☑√]\ufe0f?"
_BOX = re.compile(
    rf"\[( {{0,2}}| ?(?:{_DONE_MARK}) ?|[^\w\s\[\]]\ufe0f?|[oO_]|(?i:wip|todo))\](?![(\[:])(\\?\*(?=\s))?\s*"
)
_LIKE_A_BOX = re.compile(r"(?:^[*_~`]*|\|\s*)(?:\[ \]|[☐⬜🔲□])|^\[(?:[^\WxXP\d]|(?i:blocked|pending|in.progress))\] ")
"""spec-kit's notes explain `[P]` in a bullet."""
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\r?\n(?=\s*(?:#|[\w-]+:))(?:(?!\s*[-*+] \[.\]).*\n)+?---[ \t]*(?:\r?\n|\Z)")
_PHASE = re.compile(
    r"\W*(phase\b(?![- ](?:in|out)\b)(?: \d+(?:\.\d+)*)?|(?:stage|step|milestone|wave|sprint) \d+(?:\.\d+)*)", re.I
)
_CRITERIA = re.compile(
    r"[\W\d]*(?:definition of done|(?:acceptance|success|completion|exit) criteria|post-completion"
    r"|(?:validation|verification|review|final|completion|quality|pre-merge) checklist)",
    re.I,
)
_FILES = re.compile(r"\W*files\b[^\n:]{0,20}:?\W*\Z", re.I)
_FILE_ACTION = re.compile(r"\W*(?:create|modify|delete|remove|update)\W*:\W*`", re.I)
_PATH = re.compile(r"\S*[./]\S*")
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
_NEEDS = r"(?:dependencies|depends|prerequisites|requires)"
_DEPENDS_LOOSE_LIST = re.compile(rf"^[*_]{{0,2}}(?:{_DEPENDS}|{_NEEDS})[*_:]*\Z", re.I | re.M)
_DEPENDS_LOOSELY = re.compile(
    rf"(?:^[*_]{{0,2}}(?:{_DEPENDS}|{_NEEDS}[*_]{{0,2}}:)|(?<=\s){_DEPENDS}:)[*_]{{0,2}} (.+)$", re.I | re.M
)
_CLEARLY_AN_ID = re.compile(
    rf"\b(?=T\d){ID}\b|(?:^|(?<=[,;&])|(?<= and ))\s*(?:#?[\d.]+|{LABEL.pattern})(?=\s*(?:$|[,;&]|and ))"
)


@dataclass(frozen=True)
class Heading:
    level: int
    title: str
    line: int

    @property
    def is_phase(self) -> bool:
        return _PHASE.match(self.title) is not None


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
    is_optional: bool = False
    """Kiro writes `[ ]*`."""
    children: list["Box"] = field(default_factory=list)

    @property
    def status(self) -> Status:
        if self.mark == "-" or (self.mark == "" and _STRUCK.fullmatch(self.title)):
            return "cancelled"
        return "done" if re.fullmatch(_DONE_MARK, self.mark) else "open"

    @property
    def is_criterion(self) -> bool:
        """It stands under a heading such as "Definition of done"."""
        return any(_CRITERIA.match(heading.title) for heading in self.headings if heading.level > 1)

    @property
    def section(self) -> str:
        return clip(" > ".join([*(heading.title for heading in self.headings), *self.bullets]), _LONGEST_CONTEXT)

    def with_descendants(self) -> Iterator["Box"]:
        yield self
        for child in self.children:
            yield from child.with_descendants()


class Document:
    def __init__(self, text: str) -> None:
        text = text.replace("\xa0", " ")  # Pasted text brings these. It moves no character.
        refuse_too_many(max(text.count("\n"), text.count("\r")), MAX_LINES, "lines")
        self.lines: list[str] = _LINE.findall(text)
        front = found[0] if (found := _FRONT_MATTER.match(text)) else ""
        self.body = len(_LINE.findall(front))
        """The first line after any front matter."""
        self.boxes: list[Box] = []
        """Only the outermost."""
        self.headings: list[Heading] = []
        self.offsets = [0, *accumulate(map(len, self.lines))]
        self._paragraphs: dict[int, str] = {}
        self._commands: dict[int, list[str]] = {}
        self._listed_commands: dict[int, list[str]] = {}
        self._listed_needs: dict[int, list[str]] = {}
        self._listed_mentions: dict[int, list[str]] = {}
        self._lookalikes: list[int] = []
        self._phases: list[tuple[int, list[str]]] = []
        """The lines at which the phase changes, each with its names from there on."""
        self._passages = 0
        self._tokens = _parse("\n" * self.body + text[len(front) :])
        self._walk(self._tokens)

    def entry(self, box: Box) -> ListEntry:
        entry = self.passage(box.title, box.line, box.end)
        entry.phase, entry.aliases = self.phase_at(box.line)
        entry.status, entry.section, entry.tick = box.status, box.section, [box.tick]
        return entry

    def passage(self, title: str, start: int, end: int) -> ListEntry:
        """The task that these lines describe, with the proof and the dependencies that they state."""
        self._passages += 1
        refuse_too_many(self._passages)
        places = self._commands, self._listed_commands
        commands = [command for line in range(start, end) for place in places for command in place.get(line, ())]
        bare_title = _DEPENDS_ASIDE.sub("", _VERIFY_SPAN.sub("", title)).strip(" (")
        entry = ListEntry(bare_title or title, self.text(start, end), f"line {start + 1}", verify=all_of(commands))
        entry.span = self.offsets[start], self.offsets[min(end, len(self.lines))]
        prose = "\n".join([title, *(self._paragraphs[line] for line in range(start, end) if line in self._paragraphs)])
        entry.needs += _DEPENDS_LINE.findall(prose)
        entry.needs += [name for line in range(start, end) for name in self._listed_needs.get(line, ())]
        asides = _DEPENDS_ASIDE.findall(prose)
        entry.needs += [name for aside in asides for name in _CLEARLY_AN_ID.findall(aside.partition(";")[0])]
        entry.mentions += [*asides, *_DEPENDS_LOOSELY.findall(prose)]
        entry.mentions += [name for line in range(start, end) for name in self._listed_mentions.get(line, ())]
        return entry

    def text(self, start: int, end: int) -> str:
        return textwrap.dedent("\n".join(line.rstrip("\r\n") for line in self.lines[start:end])).strip()

    def phase_at(self, line: int) -> tuple[tuple[int, ...], list[str]]:
        """Its place among the phases, and its names."""
        at = bisect_right(self._phases, line, key=lambda change: change[0])
        return ((at,), list(self._phases[at - 1][1])) if at and self._phases[at - 1][1] else ((), [])

    def has_proof(self, box: Box) -> bool:
        return any(self._commands.get(line) or self._listed_commands.get(line) for line in range(box.line, box.end))

    def context(self, start: int, end: int) -> str:
        """What a group says to each of its tasks."""
        return clip(self.text(start, end), _LONGEST_CONTEXT)

    def rules(self, first: int) -> str:
        """The text above the character at which the first task starts, unless it is only headings."""
        end, headings = bisect_right(self.offsets, first) - 1, {heading.line for heading in self.headings}
        while end > self.body and (end - 1 in headings or not self.lines[end - 1].strip()):
            end -= 1
        return self.text(self.body, end)

    def omissions(self, entries: Sequence[ListEntry], ticks: Sequence[Edit]) -> list[str]:
        """For whatever looks like an open task, and is neither in one of the entries nor ticked with them."""
        placed = bytearray(self.offsets[-1] + 1)
        for start, end in (entry.span for entry in entries):
            placed[start:end] = b"\1" * (end - start)
        for edit in (*ticks, *(edit for entry in entries for edit in entry.tick)):
            placed[self.offsets[bisect_right(self.offsets, edit.start) - 1]] = 1
        boxes = (box for outer in self.boxes for box in outer.with_descendants() if box.status == "open")
        reasons = dict.fromkeys(self._lookalikes, "it does not start with `- [ ] ` and a title")
        for box in boxes:
            reasons[box.line] = "it is optional" if box.is_optional else "it is a box outside the tasks"
        return [
            f'Line {line + 1}, "{one_line(self.lines[line], 60)}", is left out: {reason}.'
            for line, reason in sorted(reasons.items())
            if not placed[self.offsets[line]]
        ]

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
        openings: list[int] = []
        for index, token in enumerate(tokens):
            start = token.map[0] if token.map else 0
            if token.type == "heading_open" and not items:
                heading = Heading(int(token.tag[1]), " ".join(tokens[index + 1].content.split()), start)
                above = [*(outer for outer in above if outer.level < heading.level), heading]
                self.headings.append(heading)
                self._note_phase(start, above, "")
            elif token.type in ("bullet_list_open", "ordered_list_open"):
                openings.append(index)
            elif token.type in ("bullet_list_close", "ordered_list_close"):
                self._read_list(tokens, openings.pop())
            elif token.type == "list_item_open":
                items.append(self._item(tokens[index : index + 3], above, items))
            elif token.type == "list_item_close":
                items.pop()
            elif token.type == "inline":
                self._paragraphs[start] = token.content
                self._commands[start] = [found[2].strip() for found in _VERIFY_SPAN.finditer(token.content)]
                lines = enumerate(token.content.split("\n"), start)
                self._lookalikes += [number for number, line in lines if _LIKE_A_BOX.search(line.strip())]
                title = items[0].title if items and isinstance(items[0], Box) else token.content
                opens_a_list = not items and index + 2 < len(tokens) and tokens[index + 2].type.endswith("list_open")
                is_first = len(items) == 1 and tokens[index - 2].type == "list_item_open"
                if (is_first or (opens_a_list and tokens[index - 1].type == "paragraph_open")) and _PHASE.match(title):
                    self._note_phase(start, above, title)
            elif token.type == "fence" and index > 1 and _VERIFY_BLOCK.search(tokens[index - 2].content):
                self._commands[start] = [every_line(_without_prompts(token.content))]

    def _note_phase(self, line: int, above: Sequence[Heading], title: str) -> None:
        """A phase opens with a heading, or with the `title` of an outermost item or of a list."""
        titles = [*(heading.title for heading in above), title]
        names = [found[1] for one in titles if (found := _PHASE.match(one))]
        is_new = bool(title) or above[-1].is_phase
        if is_new or (self._phases and names != self._phases[-1][1]):
            self._phases.append((line, names))

    def _read_list(self, tokens: Sequence[Token], opening: int) -> None:
        """What the bullets of a list mean, by the words that lead to it."""
        lead, items = tokens[opening - 2].content if opening > 1 else "", list(_items(tokens, opening))
        bullets = [line for _, line, _ in items if not (_BOX.match(line) or re.match(_VERIFY, line, re.I))]
        start = items[0][0]
        if _VERIFY_LIST.search(lead):
            spans = [_SPAN.fullmatch(line) for line in bullets]
            self._listed_commands[start] = [span[2].strip() for span in spans if span and all(spans)]
        elif _DEPENDS_LIST.search(lead):
            self._listed_needs[start] = bullets
        elif _DEPENDS_LOOSE_LIST.search(lead):
            self._listed_mentions[start] = bullets
        elif _FILES.match(lead.rpartition("\n")[2]) or any(map(_FILE_ACTION.match, bullets)):
            for number, line, _ in items:
                if (found := _VERIFY_SPAN.match(line)) and _PATH.fullmatch(found[2].strip()):
                    self._commands[number] = self._commands.get(number, [])[1:]
        if tokens[opening].level == 0 and any(_BOX.match(line) for _, line, _ in items):
            self._lookalikes += [number for number, line, is_leaf in items if is_leaf and not _BOX.match(line)]

    def _item(self, opening: Sequence[Token], above: Sequence[Heading], outer: Sequence[Box | str]) -> Box | str:
        """A box, or the text of a plain bullet."""
        item, first = opening[0], opening[-1]
        if first.type != "inline" or not (item.map and first.map):
            return ""
        if not (found := _BOX.match(first.content)):
            return clip(first.content.partition("\n")[0], _LONGEST_CONTEXT)
        box = self._box(found, first.map[0], range(*item.map), above)
        box.bullets = [bullet for bullet in outer if isinstance(bullet, str) and bullet]
        parent = next((one for one in reversed(outer) if isinstance(one, Box)), None)
        if not box.title:
            return ""
        (parent.children if parent else self.boxes).append(box)
        return box

    def box_in(self, heading: Heading) -> Box | None:
        """As in `### [ ] Add a login`."""
        found = _BOX.match(heading.title)
        return self._box(found, heading.line, range(heading.line, heading.line + 1), ()) if found else None

    def _box(self, found: re.Match[str], line: int, lines: range, above: Sequence[Heading]) -> Box:
        start = self.lines[line].index("[") + 1
        return Box(
            line=lines.start,
            end=lines.stop,
            mark=found[1].strip(),
            title=plain(found.string[found.end() :].partition("\n")[0]).strip(),
            tick=Edit(self.offsets[line] + start, self.offsets[line] + self.lines[line].find("]", start), "x"),
            headings=above,
            bullets=(),
            is_optional=bool(found[2]),
        )


class _BoundedTokens(list[Token]):
    """A token takes some hundred bytes, and two characters can make four of them."""

    def append(self, token: Token) -> None:
        if len(self) >= _MOST_TOKENS:
            raise ListError("", "it has more items and paragraphs than can be read.", "Split it into several lists.")
        super().append(token)


def _bound(state: StateCore) -> None:
    state.tokens = _BoundedTokens()


def _parse(text: str) -> list[Token]:
    # A list and its item are two levels. Past its limit the parser drops the rest of the file in silence.
    deepest = 2 * MAX_NESTING + 2
    parser = MarkdownIt("commonmark", {"maxNesting": deepest + 2}).disable(["inline", "text_join", "reference"])
    parser.core.ruler.before("block", "bound", _bound)
    tokens = parser.parse(text)
    if deep := next((token.map for token in tokens if token.level >= deepest and token.map), None):
        raise ListError(f"line {deep[0] + 1}", f"this is nested deeper than the limit of {MAX_NESTING}.", "Flatten it.")
    return tokens


def _hides_boxes(token: Token) -> bool:
    """Indented code or raw HTML, outside any item."""
    is_html = token.type == "html_block" and not _QUOTED_HTML.match(token.content)
    return token.level == 0 and (is_html or token.type == "code_block")


def _items(tokens: Sequence[Token], opening: int) -> Iterator[tuple[int, str, bool]]:
    """For each item of the list that opens here: its line's number, that line, and whether one paragraph is all."""
    level = tokens[opening].level
    for index in range(opening + 1, len(tokens)):
        token = tokens[index]
        if token.level == level:
            return
        if token.level == level + 1 and token.map:
            inner = tokens[index + 1 : index + 5]
            line = inner[1].content.partition("\n")[0]
            yield token.map[0], line, [one.type for one in inner[1::2]] == ["inline", "list_item_close"]


def _without_prompts(block: str) -> str:
    """In a pasted terminal session, the commands are the lines that open with `$ `."""
    if not block.startswith("$ "):
        return block
    return "".join(re.findall(r"^\$ ((?:.*\\\n)*.*\n?)", block, re.M))
