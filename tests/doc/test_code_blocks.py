# SPDX-License-Identifier: MIT
"""Each C block in the README and doc/ is a run of lines from a file that the build compiles.

The line before the fence names the file: <!-- from: path/to/file.c -->
"""

import json
import os
import re
import sys
import tempfile
import textwrap
import unittest
from pathlib import Path

ROOT, BUILD = (Path(argument).resolve() for argument in sys.argv[1:3])

FENCED = re.compile(r"^[ \t]*(?P<fence>```+|~~~+) *(?P<language>[^\s`]*).*\n"
                    r"(?P<code>(?:.*\n)*?)[ \t]*(?P=fence)", re.MULTILINE)


def has_run(text, code):
    lines = text.splitlines()
    wanted = textwrap.dedent(code).splitlines()
    return bool(wanted) and any(
        textwrap.dedent("\n".join(lines[start:start + len(wanted)]) + "\n").splitlines() == wanted
        for start, line in enumerate(lines) if line.strip() == wanted[0].strip())


def find_fault(root, line_before, code, is_compiled):
    marker = re.fullmatch(r"\s*<!-- from: (\S+) -->\s*", line_before)
    if marker is None:
        return "no <!-- from: FILE --> on the line before"
    source = root / marker[1]
    if not source.is_file():
        return f"{marker[1]} does not exist"
    if not is_compiled(source):
        return f"the build does not compile {marker[1]}"
    if not has_run(source.read_text(encoding="utf-8"), code):
        return f"not a run of lines of {marker[1]}"
    return None


def find_faults(root, page, is_compiled):
    for block in FENCED.finditer(page):
        # A block with no language is taken for C if it has a statement that calls something.
        if block["language"].lower() in ("c", "h", "c++", "cpp") or (
                not block["language"] and re.search(r"\);$", block["code"], re.MULTILINE)):
            before = page[:block.start()].splitlines()
            fault = find_fault(root, before[-1] if before else "", block["code"], is_compiled)
            if fault is not None:
                yield f"{len(before) + 1}: {fault}"


class Manual(unittest.TestCase):
    def test_blocks_come_from_compiled_files(self):
        commands = json.loads((BUILD / "compile_commands.json").read_text(encoding="utf-8"))
        compiled = {Path(entry["directory"], entry["file"]).resolve() for entry in commands}

        def is_compiled(source):
            # An example for a host that is not installed is left out of the build, except in CI.
            return source in compiled or (
                "FERRY_TESTS_REQUIRE_ALL" not in os.environ and ROOT / "examples" in source.parents)

        faults = [f"{page.relative_to(ROOT)}:{fault}"
                  for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("doc/**/*.md"))]
                  for fault in find_faults(ROOT, page.read_text(encoding="utf-8"), is_compiled)]
        self.assertFalse(faults, "\n" + "\n".join(faults))


class Checker(unittest.TestCase):
    def check(self, page):
        with tempfile.TemporaryDirectory() as root:
            for name in ("built.c", "unbuilt.c"):
                Path(root, name).write_text("{\n  one ();\n\n  two ();\n  three ();\n}\n")
            return list(find_faults(Path(root), page, lambda source: source.name == "built.c"))

    def test_accepts_a_run_without_its_indentation(self):
        self.assertEqual(self.check("<!-- from: built.c -->\n```c\none ();\n\ntwo ();\n```\n"), [])

    def test_ignores_other_languages(self):
        self.assertEqual(self.check("```sh\nls\n```\n\n```\noutput\n```\n"), [])

    def test_refuses_a_block_with_no_source(self):
        for page in ("```c\nint x;\n```\n", "```\none ();\n```\n", "  ~~~C\n  int x;\n  ~~~\n"):
            self.assertEqual(self.check(page), ["1: no <!-- from: FILE --> on the line before"])

    def test_refuses_lines_that_are_changed_or_apart(self):
        for code in ("four ();\n", "one ();\nthree ();\n", "two ();\n  three ();\n", ""):
            self.assertEqual(self.check(f"<!-- from: built.c -->\n```c\n{code}```\n"),
                             ["2: not a run of lines of built.c"])

    def test_refuses_a_file_that_is_missing_or_not_compiled(self):
        self.assertEqual(self.check("<!-- from: gone.c -->\n```c\none ();\n```\n"),
                         ["2: gone.c does not exist"])
        self.assertEqual(self.check("<!-- from: unbuilt.c -->\n```c\none ();\n```\n"),
                         ["2: the build does not compile unbuilt.c"])


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
