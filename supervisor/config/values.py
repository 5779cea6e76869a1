"""The kinds of value in relay.json, and the spellings that each accepts."""

import posixpath
import re
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    model_validator,
)

from relay.supervisor import text


def lowered(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _amount(value: Any) -> Any:
    return text.parse_tokens(value) if isinstance(value, str) else value


def whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _passable(value: str) -> str:
    if re.search("[\0\ud800-\udfff]", value):
        raise ValueError("it holds a NUL or half a surrogate pair, which no program can be given; remove it")
    return value


def _filled(value: str) -> str:
    if not value.strip():
        raise ValueError("it is blank; fill it in or remove it")
    if "\xa0" in value and " " not in value:
        raise ValueError("its words are joined by no-break spaces; replace them with ordinary ones")
    return value


def regular(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"the pattern is not a regular expression ({error}); correct it") from None
    return pattern


def _variable_name(value: str) -> str:
    if not re.fullmatch(r"[^=\s]+", value):
        raise ValueError("this is not a variable name; remove spaces and = from it")
    return value


def _inside_repository(value: str) -> str:
    path = value.strip().replace("\\", "/").removeprefix("./")
    if not path or ".." in path.split("/") or path.startswith(("/", "~")):
        raise ValueError("write a path relative to the repository's root, without `..`")
    return path


def _part_of_the_project(value: str) -> str:
    path = posixpath.normpath(value)
    if path == "." or path.lower().split("/")[0] in (".git", "gauntlet", "relay.json"):
        raise ValueError("name a file or folder of the project: not the root, .git or one of Relay's own")
    return path


def root_as_none(value: Any) -> Any:
    return None if isinstance(value, str) and value.strip() in (".", "./") else value


def _machine_path(value: str) -> str:
    if re.search(r"\$[{A-Z]|[*?]", value):
        raise ValueError("variables and globs are not expanded here; write the path itself, which may begin with ~")
    return value.strip()


def _host(value: str) -> str:
    found = re.fullmatch(r"((\*\.)?[\w-]+(\.[\w-]+)*\.?|\[[0-9a-f:]+])(:(?P<port>\d{1,5}))?", lowered(value), re.ASCII)
    if not found or not 0 < int(found["port"] or 1) < 65536:
        raise ValueError('write a host such as "example.org", "*.example.org" or "localhost:5432", with no https://')
    return found[0]


@dataclass(frozen=True)
class OrString:
    """Says in the schema that a string is accepted as well."""

    def __get_pydantic_json_schema__(self, schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        return {"anyOf": [handler(schema), {"type": "string"}]}


def shorthand(key: str) -> BeforeValidator:
    """Lets a bare string stand for an object with that one key."""
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value)


Word = Annotated[str, AfterValidator(_passable)]
Text = Annotated[Word, AfterValidator(_filled)]
RepositoryPath = Annotated[Text, AfterValidator(_inside_repository)]
ProjectPath = Annotated[RepositoryPath, AfterValidator(_part_of_the_project)]
MachinePath = Annotated[Text, AfterValidator(_machine_path)]
Host = Annotated[Text, AfterValidator(_host)]
Pattern = Annotated[Text, AfterValidator(regular)]
VariableName = Annotated[Word, AfterValidator(_variable_name)]
Seconds = Annotated[float, Field(gt=0, le=30 * 24 * 3600)]
Count = Annotated[int, Field(ge=1, le=10**15), BeforeValidator(whole)]
Tokens = Annotated[Count, BeforeValidator(_amount), OrString()]
Positive = Annotated[float, Field(gt=0, le=10**9)]
Price = Annotated[float, Field(ge=0)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _ignore_letter_case(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        folded = {lowered(key): value for key, value in data.items()}
        if len(folded) < len(data):
            raise ValueError("two keys differ only in letter case; keep one")
        return folded
