# SPDX-License-Identifier: MIT
"""Hooks and extension sets from Python, and the plugin that is written in Vala."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
import traceback
import unittest
import weakref

import gi

gi.require_version("Ferry", "1")
from gi.repository import Ferry, Gio, GLib  # noqa: E402

SERVER, TOOLBOX, SHOUT = sys.argv[1:4]


def give_up(*exception):
    traceback.print_exception(*exception)
    os._exit(1)


def iterate_until(condition):
    while not condition():
        GLib.MainContext.default().iteration(True)


def start(source, name, *arguments):
    results = []
    getattr(source, name + "_async")(*arguments, lambda _, result: results.append(result))

    def finish():
        iterate_until(lambda: results)
        return getattr(source, name + "_finish")(results[0]).unpack()

    return finish


class Hosting(unittest.TestCase):
    def setUp(self):
        self.host = Ferry.PluginHost.new(None)
        self.addCleanup(lambda: self.assertTrue(self.host.shutdown(20000)))

    def assert_fails(self, finish, domain, code):
        with self.assertRaises(GLib.Error) as caught:
            finish()
        self.assertTrue(caught.exception.matches(domain, code), caught.exception)

    def test_plugin_calls_a_hook_of_the_host(self):
        host = self.host
        heard = []

        def log(invocation, args):
            heard.append((invocation.get_plugin().get_id(), args.unpack()))
            invocation.return_value(None)

        host.add_handler("log", "s", "()", Ferry.HookMode.MAIN, log)

        start(host.load(TOOLBOX), "call", "say", GLib.Variant("s", "ahoy"), Ferry.FOREVER, None)()
        self.assertEqual(heard, [("toolbox", "ahoy")])

    def test_handler_on_the_pool_blocks_and_is_freed_at_home(self):
        def count(invocation, args):
            self.assertIsNot(threading.current_thread(), threading.main_thread())
            for number in range(args.unpack()):
                invocation.send_partial(GLib.Variant("u", number))
            invocation.return_value(plugin.call_host_sync("name", None, Ferry.FOREVER, None))

        plugin = self.host.load(TOOLBOX)
        plugin.add_handler("mine", "u", "s", "u", Ferry.HookMode.BLOCKING, count)
        self.host.add_handler("name", "()", "s", Ferry.HookMode.MAIN,
                              lambda call, _: call.return_value(GLib.Variant("s", "host")))
        freed_on = []
        weakref.finalize(count, lambda: freed_on.append(threading.current_thread()))
        del count

        numbers = []
        answer = start(plugin, "call_streaming", "mine", GLib.Variant("u", 200), Ferry.FOREVER,
                       None, lambda number: numbers.append(number.unpack()), ())()
        self.assertEqual((answer, numbers), ("host", list(range(200))))

        self.host.unload_async(plugin, None, None)
        iterate_until(lambda: freed_on)
        self.assertEqual(freed_on, [threading.main_thread()])

    def test_errors_and_missing_answers(self):
        missing = GLib.Error.new_literal(Gio.io_error_quark(), "No", Gio.IOErrorEnum.NOT_FOUND)
        plugin = self.host.load(TOOLBOX)

        for handler, domain, code in (
            (lambda call, _: call.return_error(missing),
             Gio.io_error_quark(), Gio.IOErrorEnum.NOT_FOUND),
            (lambda call, args: call.return_value(args),
             Ferry.PluginError.quark(), Ferry.PluginError.WRONG_TYPE),
            (lambda call, _: None, Ferry.PluginError.quark(), Ferry.PluginError.FAILED),
        ):
            self.host.add_handler("ask", None, "s", Ferry.HookMode.MAIN, handler)
            finish = start(plugin, "call_host", "ask", None, Ferry.FOREVER, None)
            self.assert_fails(finish, domain, code)

    def load_shout(self):
        if SHOUT == "none":
            self.skipTest("The Vala binding was not built")
        directory = self.enterContext(tempfile.TemporaryDirectory())
        return self.host.load(shutil.copy(SHOUT, directory))

    def test_vala_hooks_answer_stream_fail_and_stop(self):
        plugin = self.load_shout()
        server = subprocess.Popen([SERVER, "--log"], stdout=subprocess.PIPE, text=True)
        self.addCleanup(server.communicate)
        self.addCleanup(server.kill)
        url = server.stdout.readline().strip()
        pages = []

        def fetch(*paths):
            urls = GLib.Variant("as", [url + path for path in paths])
            return start(plugin, "call_streaming", "fetch", urls, Ferry.FOREVER, None,
                         lambda page: pages.append(page.unpack()), ())

        self.assertEqual(start(plugin, "call", "shout", GLib.Variant("s", "é"), 20000, None)(), "É")
        self.assertEqual((fetch("/bytes/2", "/bytes/3")(), pages), (2, ["AB", "ABC"]))
        self.assert_fails(fetch("/status/404"), Ferry.HttpError.quark(), Ferry.HttpError.STATUS)

        finish = fetch("/bytes/1", "/stall")
        iterate_until(lambda: "A" in pages)
        self.assertTrue(self.host.shutdown(20000))
        self.assert_fails(finish, Gio.io_error_quark(), Gio.IOErrorEnum.CANCELLED)

    def test_set_follows_a_reload_of_the_vala_extension(self):
        plugin = self.load_shout()
        host = self.host
        source = Gio.MemoryInputStream.new_from_bytes(GLib.Bytes.new(b"abcd"))
        changes = []

        filters = Ferry.ExtensionSet.new_with_properties(
            host, Gio.FilterInputStream, ["base-stream"], [source])
        filters.connect("extension-added", lambda _, plugin, stream: changes.append(stream))
        filters.connect("extension-removed", lambda _, plugin, stream: changes.append(None))

        old = filters.get_item(0)
        self.assertEqual(old.read_bytes(2, None).get_data(), b"AB")
        host.reload(plugin)
        self.assertEqual(changes, [None, filters.get_extension(plugin)])
        self.assertNotEqual(changes[1].__gtype__, old.__gtype__)
        self.assertEqual(changes[1].read_bytes(2, None).get_data(), b"CD")
        self.assertEqual(plugin.list_extensions(), [Gio.FilterInputStream.__gtype__])

        filters.run_dispose()
        self.assertEqual((len(changes), filters.get_n_items()), (3, 0))
        self.assert_fails(lambda: Ferry.ExtensionSet.new_with_properties(
            host, Gio.FilterInputStream, ["colour"], ["red"]),
            Ferry.PluginError.quark(), Ferry.PluginError.BAD_EXTENSION)


if __name__ == "__main__":
    sys.excepthook = give_up
    unittest.main(argv=sys.argv[:1])
