"""Check ``name=value`` words against a notebook's parameters cell.

papermill only warns of an unknown name, and takes ``false`` for a true string.
"""

import ast
import difflib
import math
import re
from collections.abc import Iterable
from typing import Any

from contest.footing.inputs import InputError

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_EXPECTED = {"int": "a whole number", "float": "a number", "bool": "true or false"}


def declared_types(cell: str) -> dict[str, str]:
    """Return the annotation of each ``name: type = literal`` line of a parameters cell."""
    types = {}
    for statement in ast.parse(cell).body:
        if not isinstance(statement, ast.AnnAssign):
            raise InputError(
                f"The parameters cell holds {ast.unparse(statement)!r}. "
                "Write one `name: type = value` a line, and derive other values in a later cell."
            )
        types[ast.unparse(statement.target)] = ast.unparse(statement.annotation)
    return types


def parse(words: Iterable[str], types: dict[str, str]) -> dict[str, Any]:
    """Convert each ``name=value`` to the parameter's type.

    Examples
    --------
    >>> parse(["n=1e3", "columns=mass, period"], {"n": "int", "columns": "list[str]"})
    {'n': 1000, 'columns': ['mass', 'period']}
    """
    values = {}
    for word in words:
        name, equals, text = word.partition("=")
        if not equals:
            raise InputError(f"{word!r} is not name=value. Put quotes around a value with spaces.")
        if name not in types:
            close = difflib.get_close_matches(name.lower(), types, n=1)
            hint = f" Did you mean {close[0]!r}?" if close else ""
            raise InputError(
                f"There is no parameter {name!r}.{hint} The parameters are: {', '.join(types)}."
            )
        values[name] = _convert(text, types[name], name)
    return values


def _convert(text: str, kind: str, name: str) -> Any:
    if kind.endswith(" | None"):
        is_none = text.strip().lower() in ("", "none")
        return None if is_none else _convert(text, kind.removesuffix(" | None"), name)
    if sequence := re.fullmatch(r"(?:list|tuple)\[(\w+)(?:, .*)?\]", kind):
        if text.startswith(("[", "(")) and text.endswith(("]", ")")):
            text = text[1:-1]
        items = [item.strip().strip("'\"") for item in text.split(",")] if text.strip() else []
        return [_convert(item, sequence[1], name) for item in items]
    if kind == "str":
        return text
    if kind not in _EXPECTED:
        raise InputError(f"{name} is a {kind}, which can be changed only in the notebook itself.")
    try:
        if kind == "bool":
            return _TRUTH[text.strip().lower()]
        number = float(text)
        if kind == "float" and not math.isnan(number):
            return number
        if number.is_integer():
            return int(text) if text.isdigit() else int(number)
    except (KeyError, ValueError):
        pass
    raise InputError(f"{name} must be {_EXPECTED[kind]}, not {text!r}.")
