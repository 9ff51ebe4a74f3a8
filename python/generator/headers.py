"""Reads the public headers. It knows only the plain C that they are written in, and fails on
anything else, so no compiler is needed and no declaration is passed over."""

import re
from dataclasses import dataclass, field
from pathlib import Path

ONNX_HEADERS = ("onnx.h", "graph.h", "decoder.h")

COMMENT = r"/\*.*?\*/"
EXPORT = r"POLYOP_(?:ONNX_)?API"
PREPROCESSOR_LINE = r"^#(?:\\\n|[^\n])*"
TOP_LEVEL_ITEM = re.compile(
    rf"(?P<comment>{COMMENT})|(?P<gap>\n\n)|{PREPROCESSOR_LINE}|(?P<declaration>"
    rf"(?:{EXPORT}|typedef)\b(?:{COMMENT}|\{{.*?\}}|[^;])*;)|(?P<unknown>\S)",
    re.DOTALL | re.MULTILINE,
)


class BindingError(Exception):
    """The headers say something that cannot be bound, or disagree with defaults.py."""


@dataclass(frozen=True)
class Variable:
    """A parameter or a field."""

    name: str
    type: str  # spaced as "const int *" and "PolyopTensor *const *"
    extent: int | None = None  # of an array


@dataclass(frozen=True)
class Function:
    name: str
    result: str
    parameters: list[Variable]
    header: str
    comments: list[str]  # its own, its section's and its header's


@dataclass
class Api:
    functions: list[Function] = field(default_factory=list)
    enums: dict[str, dict[str, int]] = field(default_factory=dict)  # "relu", without the prefix
    structs: dict[str, list[Variable]] = field(default_factory=dict)
    opaque_types: dict[str, str] = field(default_factory=dict)  # each with its header
    callback_types: set[str] = field(default_factory=set)
    constants: dict[str, int] = field(default_factory=dict)


def read_api(folder: Path, *other_headers: str) -> Api:
    """All that polyop.h includes, and then the others."""
    included = re.findall(r"#include <polyop/(\w+\.h)>", (folder / "polyop.h").read_text("utf-8"))
    api = Api()
    for header in (*sorted(included, key=lambda name: name != "types.h"), *other_headers):
        read_header(api, header, (folder / header).read_text("utf-8"))
    return api


def read_header(api: Api, header: str, text: str) -> None:
    for name, value in re.findall(r"^#define (\w+) (\d+)$", text, re.MULTILINE):
        api.constants[name] = int(value)
    text = text.partition("#ifndef POLYOP_NO_STANDARD_NAMES")[0]

    introduction, section, comment = "", "", ""
    comment_is_used = False
    for item in TOP_LEVEL_ITEM.finditer(text):
        if item["unknown"]:
            raise BindingError(f"{header}: cannot read {text[item.start() :][:60]!r}")
        if item["comment"] and item.start() == 0:
            introduction = comment_text(item["comment"])
        elif item["comment"]:
            comment, comment_is_used = comment_text(item["comment"]), False
        elif item["gap"]:
            if comment and not comment_is_used:
                section = comment
            comment = ""
        elif item["declaration"]:
            comment_is_used = True
            code = " ".join(re.sub(COMMENT, "", item["declaration"], flags=re.DOTALL).split())
            comments = [part for part in (comment, section, introduction) if part]
            read_declaration(api, code, header, comments)


def comment_text(comment: str) -> str:
    return re.sub(r"^ \* ?", "", comment[2:-2], flags=re.MULTILINE).strip()


def read_declaration(api: Api, code: str, header: str, comments: list[str]) -> None:
    if match := re.fullmatch(rf"{EXPORT} (.+?) ?(\w+)\( ?(.*)\);", code):
        result, name, listed = match.groups()
        parts = [] if listed == "void" else listed.split(",")
        parameters = [read_variable(api, part) for part in parts]
        api.functions.append(Function(name, result, parameters, header, comments))
    elif match := re.fullmatch(r"typedef enum \{(.*)\} (\w+);", code):
        api.enums[match[2]] = read_enum(match[1])
    elif match := re.fullmatch(r"typedef struct \{(.*); \} (\w+);", code):
        api.structs[match[2]] = read_fields(api, match[1])
    elif match := re.fullmatch(r"typedef struct (\w+) \1;", code):
        api.opaque_types[match[1]] = header
    elif match := re.fullmatch(r"typedef .+ \(\*(\w+)\)\(.*\);", code):
        api.callback_types.add(match[1])
    else:
        raise BindingError(f"{header}: cannot read {code!r}")


def read_variable(api: Api, code: str) -> Variable:
    match = re.fullmatch(r"(.+?) ?(\w+)(?:\[(\w+)\])?", code.strip())
    if not match:
        raise BindingError(f"cannot read {code!r}")
    type_name, name, extent = match.groups()
    return Variable(name, type_name, int(api.constants.get(extent, extent)) if extent else None)


def read_fields(api: Api, body: str) -> list[Variable]:
    fields = []
    for statement in body.split(";"):
        first, *others = statement.split(",")
        variable = read_variable(api, first)
        fields += [variable, *(read_variable(api, f"{variable.type}{other}") for other in others)]
    return fields


def read_enum(body: str) -> dict[str, int]:
    members = {}
    value = -1
    for member in filter(str.strip, body.split(",")):
        name, _, given = member.partition("=")
        value = int(given, 0) if given else value + 1
        members[name.strip().split("_", 2)[2].lower()] = value  # POLYOP_KIND_NAME
    return members
