"""Writes the package's op functions, optimisers and initialisers, with their docs and stubs.

    generate.py COMMAND HEADERS PACKAGE

An op's arguments and defaults come from its definition, by way of `COMMAND ops --json`. Its C++
function tells which of them are positional, and what its results are called.
"""

import json
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from declarations import Declarations, Function, Item

Op = dict[str, Any]

# ops.cpp has these, whose C++ functions do more than apply their op.
BOUND_IN_CPP = {"fft", "ifft", "rfft", "irfft"}
# Functions for an op's form with more results.
FURTHER_FORMS = {"batch_norm": ["batch_norm_training"]}
ATTRIBUTE_TYPES = {
    "flag": "bool",
    "integer": "int",
    "number": "float",
    "text": "str",
    "dtype": "DTypeLike",
    "dim": "Extent",
    "integers": "int | Sequence[int]",
    "numbers": "float | Sequence[float]",
    "dims": "Extent | Sequence[Extent]",
}
FIELD_TYPES = {"bool": "bool", "double": "float", "std::int64_t": "int"}
PREAMBLE = """\
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

from numpy.typing import ArrayLike, DTypeLike

from pullback import _core
from pullback._core import Dim, Graph, Initializer, Optimizer, Var

Extent: TypeAlias = int | str | Dim
"""


@dataclass
class Argument:
    name: str
    type: str
    default: str | None = None
    """As Python code."""

    def text(self, is_typed: bool) -> str:
        declared = f"{self.name}: {self.type}" if is_typed else self.name
        return declared if self.default is None else f"{declared} = {self.default}"


@dataclass
class Definition:
    name: str
    positional: list[Argument]
    keywords: list[Argument]
    result: str
    doc: str
    body: str

    def text(self, is_stub: bool) -> str:
        arguments = [each.text(is_stub) for each in self.positional]
        arguments += ["*"] * bool(self.keywords) + [each.text(is_stub) for each in self.keywords]
        head = f"def {self.name}({', '.join(arguments)}){f' -> {self.result}' * is_stub}:"
        doc = self.doc.replace("\\", "\\\\").replace('"""', "'''")
        lines = [f'"""{doc}\n"""', *([] if is_stub else [self.body])]
        return head + "\n" + textwrap.indent("\n".join(lines), "    ") + "\n"


def documentation(paragraphs: list[str], fields: list[Item]) -> str:
    texts = [textwrap.fill(each, 92) for each in dict.fromkeys(paragraphs) if each]
    notes = [f"{field.name}: {field.doc}" for field in fields if field.doc]
    options = "\n".join(textwrap.fill(each, 92, subsequent_indent="    ") for each in notes)
    return "\n\n".join([*texts, options]).strip()


def op_arguments(op: Op) -> dict[str, Argument]:
    arguments = {}
    for each in op["inputs"]:
        operand = "Var | ArrayLike"
        type_of = {"one": operand, "optional": f"{operand} | None", "variadic": "Sequence[Var]"}
        default = "None" if each["arity"] == "optional" else None
        arguments[each["name"]] = Argument(each["name"], type_of[each["arity"]], default)
    for each in op["attrs"]:
        kind = f"Literal{each['choices']}" if "choices" in each else ATTRIBUTE_TYPES[each["type"]]
        value = each.get("default")
        if isinstance(value, str) and each["type"] == "dim":
            value = int(value)
        kind += " | Var" * (each["name"] in arguments)
        kind += " | None" * (not each["required"] and value is None)
        default = None if each["required"] else repr(value)
        arguments[each["name"]] = Argument(each["name"], kind, default)
    return arguments


def positional_arguments(
    op: Op, overloads: list[Function], rest: dict[str, Argument]
) -> list[Argument]:
    """Takes them out of `rest`."""
    arguments = []
    for parameter in overloads[0].parameters:
        if parameter.type == "Graph":
            arguments.append(Argument("graph", "Graph"))
        elif parameter.name in rest:
            argument = rest.pop(parameter.name)
            argument.default = parameter.default and argument.default
            arguments.append(argument)
        elif parameter.name == "weights":
            arguments += [
                rest.pop(x["name"]) for x in op["inputs"][len(arguments) :] if x["arity"] == "one"
            ]
    names = [each.name for each in arguments]
    for axis in {"axis", "axes"} & rest.keys():
        forms = [[*names, "axis"], [*names, "axes"]]
        if any([each.name for each in other.parameters] in forms for other in overloads):
            arguments.append(rest.pop(axis))
    return arguments


def op_function(
    name: str, op: Op, headers: Declarations, records: dict[str, list[str]]
) -> Definition:
    overloads = headers.overloads[name]
    declared, keywords = overloads[0], op_arguments(op)
    positional = positional_arguments(op, overloads, keywords)
    call = f"_core._call_op({op['name']!r}, locals())"
    if "with_weights" in keywords:
        result, body = (
            "Var | list[Var]",
            f"results = {call}\nreturn results[0] if not with_weights else results",
        )
    elif declared.result == "Var":
        result, body = "Var", f"return {call}[0]"
    elif declared.result in headers.structs:
        records[declared.result] = [field.name for field in headers.fields(declared.result)]
        call = f"{call[:-1]}, {len(records[declared.result])})"
        result, body = declared.result, f"return {declared.result}(*{call})"
    else:
        result, body = "list[Var]", f"return {call}"
    fields = [field for each in declared.parameters for field in headers.fields(each.type)]
    doc = documentation([op["summary"], declared.doc], [x for x in fields if x.name in keywords])
    return Definition(name, positional, [*keywords.values()], result, doc, body)


def settings_function(declared: Function, headers: Declarations) -> Definition:
    """Of an optimiser or an initialiser."""

    def argument(item: Item) -> Argument:
        if item.type not in FIELD_TYPES:
            return Argument(item.name, "str", repr((item.default or "").split("::")[-1]))
        return Argument(
            item.name, FIELD_TYPES[item.type], item.default and repr(json.loads(item.default))
        )

    (parameter,) = declared.parameters
    fields = headers.fields(parameter.type)
    positional = [] if fields else [argument(parameter)]
    body = f"return {declared.result}({declared.name!r}, locals())"
    doc = documentation([declared.doc], fields)
    return Definition(
        declared.name, positional, [*map(argument, fields)], declared.result, doc, body
    )


def write_module(path: Path, functions: list[Definition], records: dict[str, list[str]]) -> None:
    classes = [
        f"class {name}(NamedTuple):\n" + "".join(f"    {field}: Var\n" for field in fields)
        for name, fields in records.items()
    ]
    exported = f"__all__ = {[*records, *(each.name for each in functions)]}\n"
    for suffix in ".py", ".pyi":
        texts = [each.text(suffix == ".pyi") for each in functions]
        parts = ["# Generated when the package is built.\n" + PREAMBLE, exported, *classes, *texts]
        path.with_suffix(suffix).write_text("\n\n".join(parts))


def main() -> None:
    command, include, package = map(Path, sys.argv[1:])
    paths = [
        *sorted(include.glob("ops/*.hpp")),
        include / "init.hpp",
        include / "train/optimizer.hpp",
    ]
    headers = Declarations(paths)

    def settings(result: str) -> list[Definition]:
        firsts = [overloads[0] for overloads in headers.overloads.values()]
        return [
            settings_function(x, headers)
            for x in firsts
            if x.result == result and len(x.parameters) == 1
        ]

    records: dict[str, list[str]] = {}
    functions = [
        op_function(name, op, headers, records)
        for op in json.loads(subprocess.check_output([command, "ops", "--json"]))
        if op["name"] in headers.overloads.keys() - BOUND_IN_CPP
        and all(each["type"] != "graph" for each in op["attrs"])
        for name in [op["name"], *FURTHER_FORMS.get(op["name"], [])]
    ]
    write_module(package / "_generated", functions + settings("Optimizer"), records)
    write_module(package / "init", settings("Initializer"), {})


if __name__ == "__main__":
    main()
