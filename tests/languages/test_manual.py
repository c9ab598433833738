# SPDX-License-Identifier: MIT
"""The manual's scripts and shell sessions run as they are printed."""

import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HOST, SERVER = (Path(argument).resolve() for argument in sys.argv[1:3])
TOP = Path(__file__).resolve().parents[2]
FIRST = (TOP / "doc/first-plugin.md").read_text("utf-8").split("\n## In Python\n")[1]
FIRST = FIRST.split("\n## ")[0]
LANGUAGES = (TOP / "doc/languages.md").read_text("utf-8")


def find_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.MULTILINE | re.DOTALL)


class Manual(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

        server = subprocess.Popen([SERVER], stdout=subprocess.PIPE, text=True)
        self.addCleanup(server.communicate)
        self.addCleanup(server.kill)
        self.url = server.stdout.readline().strip()

    def shell(self, command):
        """With an empty home, and no compiler or other program but a few."""
        tools = self.folder / ".bin"
        if not tools.exists():
            tools.mkdir()
            for program in (HOST, Path("/bin/cp"), Path("/bin/mkdir")):
                (tools / program.name).symlink_to(program)
        environment = dict(PATH=str(tools), HOME=str(self.folder), LC_ALL="C.UTF-8", no_proxy="*",
                           GIO_USE_VFS="local", GSETTINGS_BACKEND="memory")
        return subprocess.run(["/bin/sh", "-c", command], cwd=self.folder, env=environment,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8",
                              timeout=60).stdout

    def play(self, session):
        """The site in the manual is played by the server, and “…” stands for any text."""
        steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", session, re.MULTILINE)
        self.assertTrue(steps)
        for command, output in steps:
            heard = self.shell(command.replace("https://example.org/", self.url + "/bytes/513"))
            self.assertRegex(heard, r"(?s)\A" + re.escape(output).replace("…", ".*") + r"\Z")

    def test_the_first_plugin(self):
        first, second = find_blocks(FIRST, "console")
        template, addition = find_blocks(FIRST, "python")
        self.play(first)
        script = self.folder / "hello/hello.py"
        self.assertEqual(script.read_text("utf-8"), template)
        script.write_text(f"{template}\n\n{addition}", "utf-8")
        self.play(second)

    def check_example(self, language, block, suffix):
        self.assertIn("pages/pages.plugin", self.shell(f"ferry-host new -l {language} pages"))
        call = "ferry-host pages/pages.plugin "
        self.assertEqual(self.shell(call + "greet world"), "Hello, world\n")
        self.assertEqual(self.shell(call + f"size {self.url}/bytes/77"), "77\n")

        self.assertEqual((self.folder / "pages/pages.plugin").read_text().splitlines()[:2],
                         find_blocks(LANGUAGES, "ini")[0].splitlines()[:2])
        (self.folder / f"pages/pages{suffix}").write_text(find_blocks(LANGUAGES, block)[0])
        self.assertEqual(self.shell(call + f"size {self.url}/bytes/5"), "5\n")
        self.assertEqual(self.shell(call + f"titles {self.url}/json/1 {self.url}/json/2"),
                         "Page 1\nPage 2\n")

    def test_python(self):
        self.check_example("python", "python", ".py")

    @unittest.skipUnless(os.path.exists("/usr/bin/gjs") or "FERRY_TESTS_REQUIRE_ALL" in os.environ,
                         "There is no gjs")
    def test_javascript(self):
        self.check_example("js", "js", ".js")

    def test_an_unknown_language_writes_nothing(self):
        self.assertIn("takes c, python, js or vala", self.shell("ferry-host new -l cobol old"))
        self.assertFalse((self.folder / "old").exists())


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
