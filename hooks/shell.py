"""Enough of the shell's grammar to find the simple commands in a script. Nothing is run."""

import os
from glob import iglob
from itertools import islice

UNKNOWN = "\ufffd"
"""Stands in a word for a value that only running the script would give."""
MAX_NESTING = 20
MAX_CHARACTERS = 1_000_000
_MAX_MATCHES = 500
_WORD_ENDS = " \t\r\n;&|()<>"
_REDIRECTIONS = ("<<<", "<<-", "&>>", "<<", ">>", ">|", ">&", "<&", "<>", "&>", ">", "<")


class TooComplex(Exception):
    pass


class Shell:
    """The state that a script changes as it goes. A subclass says what its commands mean."""

    def __init__(self, cwd: str) -> None:
        self.cwd = cwd
        self.variables = dict(os.environ)
        self.depth = 0

    def run(self, words: list[str], stdin: str) -> None:
        raise NotImplementedError

    def redirect(self, path: str, *, is_write: bool) -> None:
        raise NotImplementedError

    def value(self, name: str) -> str:
        return self.cwd if name == "PWD" else self.variables.get(name, UNKNOWN)

    def script(self, text: str) -> None:
        if len(text) > MAX_CHARACTERS:
            raise TooComplex(f"is longer than {MAX_CHARACTERS:,} characters")
        _Parser(text, self).subshell("")


class _Parser:
    def __init__(self, text: str, shell: Shell) -> None:
        self.text = text
        self.at = 0
        self.shell = shell

    def subshell(self, closer: str) -> None:
        shell, cwd = self.shell, self.shell.cwd
        shell.depth += 1
        if shell.depth > MAX_NESTING:
            raise TooComplex(f"is nested deeper than {MAX_NESTING} levels")
        while self._command() not in (closer, ""):
            pass
        shell.cwd = cwd
        shell.depth -= 1

    def _command(self) -> str:
        """Returns the character that ended it."""
        words: list[str] = []
        stdin = ""
        while char := self.text[self.at : self.at + 1]:
            if char in " \t\r" or self._sees("\\\n"):
                self.at += 2 if char == "\\" else 1
            elif char == "#":
                self.at = self._find("\n")
            elif char == "(" or self._sees("<(", ">("):
                self.at += 1 if char == "(" else 2
                self.subshell(")")
            elif char in "<>" or self._sees("&>"):
                stdin += self._redirection()
            elif char in "\n;&|)":
                self.at += 1
                break
            elif char.isdigit() and self.text[self.at + 1 : self.at + 2] in ("<", ">"):
                self.at += 1
            else:
                words += self._words()
        if words:
            self.shell.run(words, stdin)
        return char

    def _redirection(self) -> str:
        """Returns the text that it feeds to the command."""
        operator = next(operator for operator in _REDIRECTIONS if self._sees(operator))
        self.at += len(operator)
        while self._sees(" ", "\t"):
            self.at += 1
        target = self._words()[0]
        if operator == "<<<":
            return target
        if operator.startswith("<<"):
            return self._cut_here_document(target)
        if not (operator.endswith("&") and (target.isdigit() or target == "-")):
            self.shell.redirect(target, is_write=">" in operator)
        return ""

    def _cut_here_document(self, delimiter: str) -> str:
        start = self._find("\n") + 1
        lines = self.text[start:].split("\n")
        end = next((number for number, line in enumerate(lines) if line.strip() == delimiter), len(lines))
        self.text = self.text[:start] + "\n".join(lines[end + 1 :])
        return "\n".join(lines[:end])

    def _words(self) -> list[str]:
        """One word as written, which braces and globs may make several."""
        word, bare = "", ""
        if self._sees("~") and self.text[self.at + 1 : self.at + 2] in "/" + _WORD_ENDS:
            word, self.at = self.shell.value("HOME"), self.at + 1
        while (char := self.text[self.at : self.at + 1]) not in _WORD_ENDS:
            if char == "'":
                self.at += 1
                word += self._until("'")
            elif char == '"':
                self.at += 1
                word += self._double_quoted()
            elif char in "\\$`":
                word += self._expansion(is_quoted=False)
            else:
                word, bare, self.at = word + char, bare + char, self.at + 1
        words = _braces(word) if "{" in bare and "," in bare else [word]
        if "*" in bare or "?" in bare or ("[" in bare and "]" in bare[2:]):
            return [match for pattern in words for match in expand(pattern, self.shell.cwd)]
        return words

    def _double_quoted(self) -> str:
        word = ""
        while (char := self.text[self.at : self.at + 1]) not in ('"', ""):
            if char in "\\$`":
                word += self._expansion(is_quoted=True)
            else:
                word, self.at = word + char, self.at + 1
        self.at += 1
        return word

    def _expansion(self, *, is_quoted: bool) -> str:
        char, following = self.text[self.at], self.text[self.at + 1 : self.at + 2]
        self.at += 1
        if char == "\\":
            self.at += 1
            return (
                "" if following == "\n" else "\\" + following if is_quoted and following not in '"\\$`' else following
            )
        if char == "`":
            self.shell.script(inner := self._until("`"))
            return self.shell.cwd if inner == "pwd" else UNKNOWN
        if self._sees("(("):
            self._until("))")
            return UNKNOWN
        if following == "(":
            is_cwd = self._sees("(pwd)")
            self.at += 1
            self.subshell(")")
            return self.shell.cwd if is_cwd else UNKNOWN
        if following == "{":
            return self.shell.value(self._until("}")[1:].partition(":-")[0].partition(":?")[0])
        if following == "'" and not is_quoted:
            return self._escaped_string()
        start = self.at
        while (char := self.text[self.at : self.at + 1]).isalnum() or char == "_":
            self.at += 1
        return self.shell.value(self.text[start : self.at]) if self.at > start else "$"

    def _escaped_string(self) -> str:
        self.at += 1
        word = self._until("'")
        while (len(word) - len(word.rstrip("\\"))) % 2 and self.at < len(self.text):
            word = word[:-1] + "'" + self._until("'")
        return word

    def _sees(self, *options: str) -> bool:
        return self.text.startswith(options, self.at)

    def _find(self, wanted: str) -> int:
        found = self.text.find(wanted, self.at)
        return len(self.text) if found < 0 else found

    def _until(self, closer: str) -> str:
        start, end = self.at, self._find(closer)
        self.at = end + len(closer)
        return self.text[start:end]


def _braces(word: str) -> list[str]:
    before, _, rest = word.partition("{")
    choices, closed, after = rest.partition("}")
    return [before + choice + after for choice in choices.split(",")] if closed else [word]


def expand(pattern: str, cwd: str) -> list[str]:
    """The paths that a glob names, or the glob itself when there are none."""
    if "\0" in pattern + cwd:
        return [pattern]
    return list(islice(iglob(pattern, root_dir=cwd), _MAX_MATCHES)) or [pattern]
