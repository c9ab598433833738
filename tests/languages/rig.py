# SPDX-License-Identifier: MIT
"""A host, a server and a folder of plugins, for the tests of other languages."""

import faulthandler
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

# GLib reads these once, and a sandbox makes its folders in them.
HOME = tempfile.TemporaryDirectory()
os.environ.update(XDG_DATA_HOME=HOME.name + "/data", XDG_CACHE_HOME=HOME.name + "/cache")

import gi  # noqa: E402

gi.require_version("Ferry", "1")
from gi.repository import Ferry, Gio, GLib  # noqa: E402

# The plugins' processes must find Ferry by themselves.
Ferry.plugin_error_quark()
for variable in ("GI_TYPELIB_PATH", "LD_LIBRARY_PATH"):
    os.environ.pop(variable, None)

HERE = Path(__file__).resolve().parent
SERVER, VALA_SUBJECT = sys.argv[1:3]
WATCHDOG_S = 120

needs_gjs = unittest.skipUnless(shutil.which("gjs") or os.getenv("FERRY_TESTS_REQUIRE_ALL") == "1",
                                "There is no gjs")
log = []


def on_message(domain, level, message, *data):
    log.append(message)
    GLib.MainContext.default().wakeup()


def run_until(condition):
    while not condition():
        GLib.MainContext.default().iteration(True)


def start(source, name, *arguments):
    """Starts NAME_async, and returns a function that runs the loop and gives NAME_finish."""
    results = []
    getattr(source, name + "_async")(*arguments, lambda _, result: results.append(result))

    def finish():
        run_until(lambda: results)
        return getattr(source, name + "_finish")(results[0])

    return finish


def parse(text):
    return None if text is None else GLib.Variant.parse(None, text, None, None)


class Case(unittest.TestCase):
    """The tests of a class share one host, since an interpreter takes long to start."""

    isolation = Ferry.Isolation.NONE

    @classmethod
    def setUpClass(cls):
        faulthandler.dump_traceback_later(WATCHDOG_S, exit=True)
        folder = tempfile.TemporaryDirectory(prefix="fær ge ")
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)

        cls.server = subprocess.Popen([SERVER, "--log"], stdout=subprocess.PIPE,
                                      stderr=subprocess.STDOUT, text=True)
        cls.addClassCleanup(cls.server.communicate)
        cls.addClassCleanup(cls.server.kill)
        cls.url = cls.server.stdout.readline().strip()

        cls.notes = []
        cls.host = Ferry.PluginHost.new(None)
        cls.addClassCleanup(lambda: [start(cls.host, "unload", each, None)() for each in cls.host])
        cls.host.set_isolation(cls.isolation)
        cls.host.enable_loader("python3")
        cls.host.enable_loader("gjs")
        cls.host.add_handler("double", "s", "s", Ferry.HookMode.MAIN, lambda call, text:
                             call.return_value(GLib.Variant("s", text.unpack() * 2)))
        cls.host.add_handler("note", "s", "()", Ferry.HookMode.MAIN, lambda call, text:
                             (cls.notes.append(text.unpack()), call.return_value(None)))

    def setUp(self):
        faulthandler.dump_traceback_later(WATCHDOG_S, exit=True)
        self.cancellable = Gio.Cancellable()
        log.clear()
        self.notes.clear()

    @classmethod
    def save(cls, name, contents):
        """As an editor does, by renaming."""
        path = cls.folder / name
        path.parent.mkdir(exist_ok=True)
        draft = cls.folder / "draft"
        draft.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        draft.rename(path)
        return str(path)

    @classmethod
    def describe(cls, module, loader, rest=""):
        path = cls.save(module + ".plugin", f"[Plugin]\nModule={module}\nLoader={loader}\n{rest}")
        cls.host.add_search_path(str(cls.folder))
        cls.host.rescan()
        plugin = cls.host.open(path)
        plugin.set_grant(plugin.list_permissions())
        return plugin

    def begin(self, hook, args=None, partials=None):
        partials = [] if partials is None else partials
        return start(self.plugin, "call_streaming", hook,
                     args if isinstance(args, GLib.Variant) else parse(args), Ferry.FOREVER,
                     self.cancellable, lambda value: partials.append(value.unpack()), ())

    def call(self, hook, args=None):
        return self.begin(hook, args)().unpack()

    def failure(self, finish, code):
        """Returns the message."""
        domain = {Gio.IOErrorEnum: Gio.io_error_quark, Ferry.PluginError: Ferry.plugin_error_quark,
                  Ferry.HttpError: Ferry.http_error_quark}[type(code)]()
        with self.assertRaises(GLib.Error) as caught:
            finish()
        self.assertTrue(caught.exception.matches(domain, code), caught.exception)
        return caught.exception.message

    def await_server(self, line):
        """The plugin may need this loop meanwhile."""
        done = []
        GLib.idle_add(done.append, True)
        run_until(lambda: done)
        while (heard := self.server.stdout.readline().strip()) != line:
            self.assertTrue(heard)

    def await_log(self, text):
        run_until(lambda: any(text in message for message in log))


def main():
    GLib.log_set_handler("Ferry", GLib.LogLevelFlags.LEVEL_MESSAGE, on_message)
    unittest.main(argv=[sys.argv[0], *sys.argv[3:]])
