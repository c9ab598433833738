# SPDX-License-Identifier: MIT
"""Scripts as people save them, and what a load says when something is wrong or missing."""

import os
from unittest import mock

from rig import Case, Ferry, main, needs_gjs

FAILED, NO_LOADER = Ferry.PluginError.FAILED, Ferry.PluginError.NO_LOADER
PYTHON = "import ferry\nferry.hook(name='greet')(lambda call: 'Hej på dig')\n"
IMPORT = "import {hook} from 'resource:///org/ferry/ferry.js';\n"
JAVASCRIPT = IMPORT + "hook('greet', '()', () => 'Hej på dig');\n"


class Loading(Case):
    def load(self, file, code):
        path = self.save(file, code)
        module = file.partition("/")[0].removesuffix(".py").removesuffix(".js")
        self.plugin = self.describe(module, "gjs" if file.endswith(".js") else "Python3")
        self.host.load_plugin(self.plugin)
        return path

    def assert_refused(self, file, code, *texts, error=FAILED):
        message = self.failure(lambda: self.load(file, code), error)
        for text in texts:
            self.assertIn(text, message)
        self.assertFalse(self.plugin.props.loaded)

    @needs_gjs
    def test_a_byte_order_mark_and_crlf_change_nothing(self):
        for file, code in (("windows-1.py", PYTHON), ("windows-2.js", JAVASCRIPT)):
            self.load(file, "\ufeff" + code.replace("\n", "\r\n"))
            self.assertEqual(self.call("greet"), "Hej på dig")

    @needs_gjs
    def test_a_plugin_may_have_several_files_and_any_name(self):
        self.save("neighbour.py", "WORD = 'Hej'")
        self.save("queue/words.py", "WORD = 'hopp'")
        self.load("queue/__init__.py", "import ferry, neighbour, queue\nfrom . import words\n"
                  "assert queue.Queue\n"
                  "ferry.hook(name='greet')(lambda call: neighbour.WORD + words.WORD)\n")
        self.assertEqual(self.call("greet"), "Hejhopp")
        self.assertEqual(list(self.folder.rglob("*.pyc")), [])

        self.save("words.js", "export default await Promise.resolve('hopp');")
        self.load("several.js", IMPORT + "import word from './words.js';\n"
                  "hook('greet', '()', () => word);\n")
        self.assertEqual(self.call("greet"), "hopp")

    def test_faults_in_python_name_their_line(self):
        self.assert_refused("a.py", PYTHON + "import absent\n",
                            "a.py:3: ModuleNotFoundError: No module named 'absent'")
        self.assert_refused("a.py", "import ferry\n@ferry.hook('string')\ndef f(call): pass\n",
                            "a.py:2: TypeError: 'string' is no GVariant type")
        self.assert_refused("a.py", PYTHON.encode("latin-1"), "a.py:2: SyntaxError", "utf-8")

    @needs_gjs
    def test_faults_in_javascript_name_their_line(self):
        self.assert_refused("b.js", JAVASCRIPT + "import x from './absent.js';\n",
                            "b.js:3: ", "absent.js")
        self.assert_refused("b.js", JAVASCRIPT + "import X from 'gi://Absent';\n",
                            "b.js:3: ", "Absent")
        self.assert_refused("b.js", IMPORT + "hook('f', 'string', () => 1);\n",
                            "b.js:2: TypeError: string is no GVariant type")

    def test_a_missing_script_is_named(self):
        plugin = self.describe("absent", "python3")
        self.assertIn("absent.py", self.failure(lambda: self.host.load_plugin(plugin),
                                                Ferry.PluginError.UNREADABLE))

    def test_a_missing_interpreter_names_its_package(self):
        with mock.patch.dict(os.environ, FERRY_PYTHON="/absent", FERRY_GJS="/absent"):
            self.assert_refused("c.py", PYTHON, "install the package “python3-gi”", error=NO_LOADER)
            self.assert_refused("d.js", JAVASCRIPT, "install the package “gjs”", error=NO_LOADER)

    def test_a_python_with_no_gi_names_the_package(self):
        python = self.save("bare-python", '#!/bin/sh\nexec /usr/bin/python3 -S "$@"\n')
        os.chmod(python, 0o755)
        with mock.patch.dict(os.environ, FERRY_PYTHON=python):
            self.assert_refused("e.py", PYTHON, "bare-python” has no GObject Introspection",
                                "“python3-gi”", error=NO_LOADER)

    def test_a_host_runs_no_script_until_it_enables_the_loader(self):
        self.save("f.py", PYTHON)
        path = self.describe("f", "python3").get_path()
        host = Ferry.PluginHost.new(None)
        self.assertFalse(host.enable_loader("lua5.1"))
        self.assertTrue(host.enable_loader("GJS"))
        self.assertIn("has not enabled", self.failure(lambda: host.load(path), NO_LOADER))


if __name__ == "__main__":
    main()
