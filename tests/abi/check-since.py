#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Checks that all API that a release lacks says that it is new, and that no other does.

Run it from the top of the tree, with that release's tree: tests/abi/check-since.py FOLDER
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

FOLDERS = ["include", "runtime", "bridge", "plugins"]

# A comment's subject is a function, macro, type, property or signal. An enum's members follow it.
COMMENT = re.compile(r"/\*\*\n\s*\* ((?i:ferry)\w*(?:::?[\w-]+)?):(.*?)\*/", re.DOTALL)
MEMBER = re.compile(r"\* @(FERRY_\w+):(.*?)(?=\* @|\*\n|\Z)", re.DOTALL)
DECLARATION = re.compile(r"^FERRY_AVAILABLE_IN_(\w+)\n[^;(]*\b(ferry_\w+) *\(", re.MULTILINE)


def read_sources(root: Path) -> str:
    paths = (path for folder in FOLDERS for pattern in ("*.[ch]", "*.h.in")
             for path in (root / folder).rglob(pattern))
    return "\n".join(path.read_text("utf-8") for path in paths)


def read_exports(root: Path) -> set[str]:
    record = (root / "tests/abi/libferry-1.abi").read_text()
    return set(re.findall(r"<elf-symbol name='(\w+)'", record))


def find_since(text: str) -> str | None:
    found = re.search(r"Since:[\s*]+(\d+\.\d+)", text)
    return found[1] if found else None


def check(old_root: Path, version: str) -> Iterator[str]:
    old, new = read_sources(old_root), read_sources(Path())
    old_comments, comments = dict(COMMENT.findall(old)), dict(COMMENT.findall(new))
    old_words = set(re.findall(r"\w+", old))
    added = read_exports(Path()) - read_exports(old_root)

    for name, text in comments.items():
        is_new = name in added or (name not in old_comments and name not in old_words)
        if (find_since(MEMBER.sub("", text)) == version) != is_new:
            yield f"{name} must {'' if is_new else 'not '}say Since: {version}"

        for member, words in MEMBER.findall(text):
            if not is_new and member not in old_words and find_since(words) != version:
                yield f"{member} must say Since: {version}"

    # A type's comment speaks for its _get_type().
    for name in sorted(added - comments.keys()):
        if not name.endswith("_get_type"):
            yield f"{name} has no comment to say Since: {version}"

    macro = version.replace(".", "_")
    for available, name in DECLARATION.findall(new):
        if (available == macro) != (name in added):
            yield f"{name} must {'' if name in added else 'not '}be FERRY_AVAILABLE_IN_{macro}"


def main() -> int:
    version = re.findall(r"\bversion: '(\d+\.\d+)", Path("meson.build").read_text())[0]
    errors = list(check(Path(sys.argv[1]), version))

    for error in errors:
        print(f"error: {error}", file=sys.stderr)
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main())
