"""The functions and the structs that public headers declare, with their comments."""

import re
from dataclasses import dataclass
from pathlib import Path

STRUCT = re.compile(r"^struct (\w+) \{\n(.*?)^\};", re.M | re.S)
COMMENT_OR_FUNCTION = re.compile(
    r"(?P<comment>(?:^///.*\n)+)|(?P<gap>^\n)|"
    r"^(?P<result>[A-Zs][\w:<>]*) (?P<name>\w+)\((?P<parameters>[^;]*?)\)(?:;| \{\s)",
    re.M,
)
OUTER_COMMA = re.compile(r",(?![^<({]*[>)}])")


@dataclass
class Item:
    """A parameter or a field."""

    type: str
    name: str
    default: str | None
    doc: str = ""


@dataclass
class Function:
    result: str
    name: str
    parameters: list[Item]
    doc: str


def read_item(text: str) -> Item:
    declared, _, default = text.strip().partition(" = ")
    *words, name = declared.split()
    return Item(" ".join(words).removeprefix("const ").removesuffix("&"), name, default or None)


def comment_text(lines: str) -> str:
    return " ".join(re.findall(r"/// (.*)", lines))


def read_fields(body: str) -> list[Item]:
    fields: list[Item] = []
    for comment, code in re.findall(r"((?: *///.*\n)*)([^;]*);\n", body):
        items = [read_item(part) for part in OUTER_COMMA.split(code)]
        fields += [Item(items[0].type, x.name, x.default, comment_text(comment)) for x in items]
    return fields


class Declarations:
    def __init__(self, headers: list[Path]) -> None:
        text = "".join(header.read_text() for header in headers)
        self.structs = dict(STRUCT.findall(text))
        self.overloads: dict[str, list[Function]] = {}
        doc = ""  # A comment is for all that follows it without a gap.
        for match in COMMENT_OR_FUNCTION.finditer(text):
            if not match["name"]:
                doc = comment_text(match[0])
                continue
            parts = [part for part in OUTER_COMMA.split(match["parameters"]) if part]
            function = Function(match["result"], match["name"], [*map(read_item, parts)], doc)
            self.overloads.setdefault(function.name, []).append(function)

    def fields(self, struct: str) -> list[Item]:
        """With those of the structs in it in their places. Empty for another type."""
        own = read_fields(self.structs.get(struct, ""))
        return [each for field in own for each in self.fields(field.type) or [field]]
