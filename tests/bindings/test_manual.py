# SPDX-License-Identifier: MIT
"""The programs in doc/bindings.md run as they are printed."""

import re
import subprocess
import sys
import tempfile
import textwrap
import unittest
from pathlib import Path

SERVER, PLUGIN = sys.argv[1:3]
HERE = Path(__file__).resolve().parent
PAGE = (HERE.parents[1] / "doc/bindings.md").read_text(encoding="utf-8")


def find_block(language):
    return re.search(rf"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)[1]


class Manual(unittest.TestCase):
    def run_block(self, language, interpreter, *arguments):
        with tempfile.TemporaryDirectory() as directory:
            script = Path(directory, "example")
            script.write_text(find_block(language), encoding="utf-8")
            done = subprocess.run([HERE / "interpret", interpreter, script, *arguments],
                                  capture_output=True, text=True)
        if done.returncode == 77:
            self.skipTest(done.stderr)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def test_python(self):
        server = subprocess.Popen([SERVER], stdout=subprocess.PIPE, text=True)
        self.addCleanup(server.communicate)
        self.addCleanup(server.kill)
        url = server.stdout.readline().strip()
        self.assertEqual(self.run_block("python", "python", url + "/bytes/5"), "200 abcde\n")

    def test_javascript(self):
        self.assertEqual(self.run_block("js", "gjs", PLUGIN, "echo", "ahoy"), "'ahoy'\n")

    def test_window_recipes_are_those_that_are_tested(self):
        section = PAGE.split("## End a window's requests with the window")[1].split("\n## ")[0]
        blocks = re.findall(r"^```\w+\n(.*?)^```", section, re.MULTILINE | re.DOTALL)
        files = ("test_python.py", "test-gjs.js", "test-vala.vala")
        self.assertEqual(len(blocks), len(files))
        for block, name in zip(blocks, files):
            self.assertIn(textwrap.indent(block, " " * 8), (HERE / name).read_text("utf-8"))

    def test_recipes_for_hooks_and_extensions_are_those_that_are_tested(self):
        section = PAGE.split("## Hooks")[1].split("## The asynchronous calls")[0]
        blocks = re.findall(r"^```(\w+)\n(.*?)^```", section, re.MULTILINE | re.DOTALL)
        files = {"python": "test_hosting.py", "js": "test-hosting.js",
                 "vala": "../../examples/vala/shout.vala"}
        self.assertEqual({language for language, _ in blocks}, set(files))
        for language, block in blocks:
            self.assertIn(textwrap.indent(block, "" if language == "vala" else " " * 8),
                          (HERE / files[language]).read_text("utf-8"))

    def test_client_recipes_are_those_that_are_tested(self):
        section = PAGE.split("## Settings, threads and sign-in")[1].split("\n## ")[0]
        python, javascript = re.findall(r"^```\w+\n(.*?)^```", section, re.MULTILINE | re.DOTALL)
        self.assertIn(textwrap.indent(python, " " * 8), (HERE / "test_client.py").read_text("utf-8"))
        self.assertIn(javascript, (HERE / "test-client.js").read_text("utf-8"))

    def test_vala(self):
        self.assertIn(find_block("vala"), (HERE / "test-vala.vala").read_text(encoding="utf-8"))


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
