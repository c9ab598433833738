# SPDX-License-Identifier: MIT
"""Python's values as GVariants, and back.

PyGObject's own conversion takes seconds for a megabyte of bytes, needs a type for everything,
and turns a string that should have been a list into a list of its letters.
"""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from ferry._gi import GLib

INTEGERS = {"y": "byte", "n": "int16", "q": "uint16", "i": "int32", "u": "uint32", "x": "int64",
            "t": "uint64", "h": "handle"}
STRINGS = {"s": "string", "o": "object_path", "g": "signature"}
LEAVES = {**INTEGERS, **STRINGS, "b": "boolean", "d": "double"}
BYTES = (bytes, bytearray, memoryview)

# GVariant's own limit is 128, and a level here may be two of its levels.
MAX_DEPTH = 60

get_type = lru_cache(256)(GLib.VariantType.new)


@lru_cache(256)
def split_type(container: str) -> tuple[str, ...]:
    """The types of the members of a tuple or of a dictionary's entry."""
    members = []
    start, depth = 1, 0
    for end, letter in enumerate(container[1:-1], 2):
        depth += (letter in "({") - (letter in ")}")
        if depth == 0 and letter not in "am":
            members.append(container[start:end])
            start = end
    return tuple(members)


def misfit(value: object, type_: str) -> TypeError:
    import reprlib

    wanted = "any GVariant type" if type_ == "*" else f"the type “{type_}”"
    return TypeError(f"{reprlib.repr(value)} ({type(value).__name__}) does not fit {wanted}")


def choose_type(value: object, depth: int) -> str:
    if isinstance(value, int):
        return "b" if isinstance(value, bool) else "x" if value < 2**63 else "t"
    if isinstance(value, Mapping):
        return "a{sv}" if all(isinstance(key, str) for key in value) else "a{?v}"
    if isinstance(value, tuple):
        return f"({'*' * len(value)})"
    if value is None:
        return "mv" if depth > 0 else "()"

    for kind, type_ in ((float, "d"), (str, "s"), (bytes, "ay"), (bytearray, "ay"),
                        (memoryview, "ay"), (list, "a*")):
        if isinstance(value, kind):
            return type_

    raise misfit(value, "*")


def pack_leaf(value: object, type_: str) -> Any:
    if type_ in STRINGS:
        fits = isinstance(value, str) and "\0" not in value
    else:
        fits = isinstance(value, bool if type_ == "b" else (int, float) if type_ == "d" else int)

    try:
        if fits and (type_ not in "og" or getattr(GLib.Variant, "is_" + LEAVES[type_])(value)):
            return getattr(GLib.Variant, "new_" + LEAVES[type_])(value)
    except (OverflowError, ValueError):
        pass

    raise misfit(value, type_)


def pack_array(value: Any, element: str, depth: int) -> Any:
    if element[0] == "{" and isinstance(value, Mapping):
        value = value.items()
    elif isinstance(value, (str, Mapping)) or not isinstance(value, Iterable):
        raise misfit(value, "a" + element)

    children = [pack_at(item, element, depth + 1) for item in value]
    if get_type(element).is_definite():
        return GLib.Variant.new_array(get_type(element), children)

    if len({child.get_type_string() for child in children}) == 1:
        return GLib.Variant.new_array(None, children)
    if element == "*":
        return GLib.Variant.new_array(get_type("v"), list(map(GLib.Variant.new_variant, children)))
    if not children:
        definite = element.replace("*", "v").replace("?", "s").replace("r", "()")
        return GLib.Variant.new_array(get_type(definite), [])

    raise misfit(value, "a" + element)


def pack_at(value: Any, type_: str, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise TypeError(f"a value is nested more than {MAX_DEPTH} deep, or contains itself")

    if isinstance(value, GLib.Variant) and value.is_of_type(get_type(type_)):
        return value
    if type_ in LEAVES:
        return pack_leaf(value, type_)
    if type_ == "v":
        return GLib.Variant.new_variant(pack_at(value, "*", depth + 1))
    if type_ == "*" or (type_ == "?" and isinstance(value, (int, float, str))):
        return pack_at(value, choose_type(value, depth), depth)
    if type_ == "ay" and isinstance(value, BYTES):
        return GLib.Variant.new_from_bytes(get_type("ay"), GLib.Bytes.new(bytes(value)), True)
    if type_[0] == "a":
        return pack_array(value, type_[1:], depth)
    if type_[0] == "m" and value is not None:
        return GLib.Variant.new_maybe(None, pack_at(value, type_[1:], depth + 1))
    if type_[0] == "m" and get_type(type_).is_definite():
        return GLib.Variant.new_maybe(get_type(type_[1:]), None)

    members = () if value is None and type_ == "()" else value
    if type_[0] in "({r" and isinstance(members, (tuple, list)):
        types = ("*",) * len(members) if type_ == "r" else split_type(type_)
        if len(types) == len(members):
            new = GLib.Variant.new_dict_entry if type_[0] == "{" else GLib.Variant.new_tuple
            return new(*(pack_at(*pair, depth + 1) for pair in zip(members, types)))

    raise misfit(value, type_)


def check_type(type_: object) -> None:
    if not isinstance(type_, str) or not GLib.VariantType.string_is_valid(type_):
        raise TypeError(f'{type_!r} is no GVariant type string, such as "s" or "(si)"')


def pack(value: object, type: str = "*") -> Any:
    """Makes a GLib.Variant of that type, or raises TypeError. With "*" the value decides."""
    check_type(type)
    return pack_at(value, type, 0)


def unpack(variant: Any) -> Any:
    """Gives the Python value of a GLib.Variant."""
    type_ = variant.get_type_string()
    if type_ in LEAVES:
        return getattr(variant, "get_" + LEAVES["s" if type_ in STRINGS else type_])()
    if type_ == "ay":
        return variant.get_data_as_bytes().get_data() or b""
    if type_ == "as":
        return variant.get_strv()

    children = [unpack(variant.get_child_value(i)) for i in range(variant.n_children())]
    if type_[0] == "a":
        return dict(children) if type_[1] == "{" else children
    if type_[0] in "({":
        return tuple(children)

    return children[0] if children else None
