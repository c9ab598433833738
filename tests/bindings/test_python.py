# SPDX-License-Identifier: MIT
"""Ferry from Python, against the demo server and a C plugin."""

import gc
import os
import subprocess
import sys
import tempfile
import threading
import traceback
import unittest
from pathlib import Path

import gi

gi.require_version("Ferry", "1")
from gi.repository import Ferry, Gio, GLib, GObject  # noqa: E402

SERVER, PLUGIN = sys.argv[1:3]


def give_up(*exception):
    """An exception in a callback would only be printed, and its test would wait for ever."""
    traceback.print_exception(*exception)
    os._exit(1)


def start(source, name, *arguments):
    """Starts NAME_async, and returns a function that runs the loop and gives NAME_finish."""
    results = []
    getattr(source, name + "_async")(*arguments, lambda _, result: results.append(result))

    def finish():
        while not results:
            GLib.MainContext.default().iteration(True)
        return getattr(source, name + "_finish")(results[0])

    return finish


def run(source, name, *arguments):
    return start(source, name, *arguments)()


class Window(GObject.Object):
    """Like a GTK window, it is not disposed while a callback of its own is pending."""

    __gsignals__ = {"unrealize": (GObject.SignalFlags.RUN_LAST, None, ())}

    def __init__(self):
        super().__init__()
        scope = Ferry.Scope.new(None)
        scope.close_on_signal(self, "unrealize")
        self.client = Ferry.HttpClient.new(scope.get_handle())

    def fetch(self, request):
        self.result = None
        self.client.send_async(request, None, self.on_reply)

    def on_reply(self, client, result):
        self.result = result

    def finish(self):
        while self.result is None:
            GLib.MainContext.default().iteration(True)
        return self.client.send_finish(self.result)


class Case(unittest.TestCase):
    def assert_fails(self, finish, domain, code):
        with self.assertRaises(GLib.Error) as caught:
            finish()
        self.assertTrue(caught.exception.matches(domain, code), caught.exception)

    def assert_cancelled(self, finish):
        self.assert_fails(finish, Gio.io_error_quark(), Gio.IOErrorEnum.CANCELLED)


class Http(Case):
    def setUp(self):
        self.server = subprocess.Popen([SERVER, "--log"], stdout=subprocess.PIPE, text=True)
        self.addCleanup(self.server.communicate)
        self.addCleanup(self.server.kill)
        self.url = self.server.stdout.readline().strip()
        self.client = Ferry.HttpClient.new(None)
        self.cancellable = Gio.Cancellable()

    def get(self, path):
        return Ferry.HttpRequest.new("GET", self.url + path)

    def expect_log(self, line):
        self.assertEqual(self.server.stdout.readline().strip(), line)

    def test_posts_a_body(self):
        request = Ferry.HttpRequest.new("POST", self.url + "/echo")
        request.set_body("text/plain", GLib.Bytes("Færge".encode()))
        response = run(self.client, "send", request, None)
        self.assertEqual((response.get_status(), response.dup_text()), (200, "Færge"))
        self.assertIn("content-type", response.dup_header_names())

    def test_a_bad_status_is_an_error_unless_turned_off(self):
        request = self.get("/status/404")
        self.assert_fails(start(self.client, "send", request, None),
                          Ferry.http_error_quark(), Ferry.HttpError.STATUS)
        request.set_check_status(False)
        self.assertEqual(run(self.client, "send", request, None).get_status(), 404)

    def test_downloads_with_progress_on_the_main_thread(self):
        reports = []
        request = self.get("/bytes/100000")
        request.set_progress_func(lambda *counts: reports.append((*counts, threading.get_ident())))
        with tempfile.TemporaryDirectory() as directory:
            target = Path(directory, "letters")
            run(self.client, "download", request, Gio.File.new_for_path(str(target)), None)
            self.assertEqual(target.stat().st_size, 100000)
        while not reports or reports[-1][2] < 100000:
            GLib.MainContext.default().iteration(True)
        self.assertEqual(reports[-1][2:], (100000, 100000, threading.get_ident()))

    def test_cancelling_hangs_up(self):
        finish = start(self.client, "send", self.get("/stall"), self.cancellable)
        self.expect_log("GET /stall")
        self.cancellable.cancel()
        self.assert_cancelled(finish)
        self.expect_log("gone /stall")

    def test_a_request_that_is_cancelled_already_never_starts(self):
        self.cancellable.cancel()
        for name in ("send", "open"):
            self.assert_cancelled(start(self.client, name, self.get("/stall"), self.cancellable))
        self.assertEqual(Ferry.http_get_counter(None, self.client, Ferry.HttpCounter.FAILED), 0)

    def test_disposing_of_the_owner_hangs_up(self):
        window = Gio.SimpleActionGroup()
        client = Ferry.HttpClient.new(Ferry.Handle.for_object(window))
        finish = start(client, "send", self.get("/stall"), None)
        self.expect_log("GET /stall")
        del window
        self.assert_cancelled(finish)
        self.expect_log("gone /stall")

    def test_closing_a_window_that_its_callback_keeps_hangs_up(self):
        window = Window()
        gc.collect()
        window.fetch(self.get("/stall"))
        self.expect_log("GET /stall")
        window.emit("unrealize")
        self.assert_cancelled(window.finish)
        self.expect_log("gone /stall")

    def test_reads_events_to_the_end(self):
        response = run(self.client, "open", self.get("/answer?q=puffin&pace=0"), None)
        events = list(iter(lambda: run(response, "read_event", None), None))
        self.assertGreater(len(events), 3)
        self.assertEqual({event.get_name() for event in events}, {"message"})
        self.assertIn("puffin", "".join(event.get_data() for event in events).lower())

    def test_cancels_the_wait_for_an_event(self):
        response = run(self.client, "open", self.get("/answer?pace=0&stall-after=1"), None)
        self.assertTrue(run(response, "read_event", self.cancellable).get_data())
        finish = start(response, "read_event", self.cancellable)
        self.cancellable.cancel()
        self.assert_cancelled(finish)


class Plugins(Case):
    def setUp(self):
        self.host = Ferry.PluginHost.new(None)
        self.addCleanup(self.host.shutdown, Ferry.FOREVER)
        self.plugin = self.host.load(PLUGIN)
        self.cancellable = Gio.Cancellable()

    def test_calls_a_hook_that_runs_as_a_task_on_this_thread(self):
        answer = run(self.plugin, "call", "echo", GLib.Variant("s", "ahoy"), Ferry.FOREVER, None)
        self.assertEqual(answer.unpack(), "ahoy")

    def test_errors_keep_their_domain(self):
        self.assert_fails(start(self.plugin, "call", "absent", None, Ferry.FOREVER, None),
                          Ferry.plugin_error_quark(), Ferry.PluginError.UNKNOWN_HOOK)
        self.assert_fails(start(self.plugin, "call", "stall", None, 1, None),
                          Gio.io_error_quark(), Gio.IOErrorEnum.TIMED_OUT)

    def test_cancels_a_blocking_hook(self):
        finish = start(self.plugin, "call", "stall", None, Ferry.FOREVER, self.cancellable)
        GLib.idle_add(self.cancellable.cancel)
        self.assert_cancelled(finish)

    def stream(self, count, on_partial):
        return run(self.plugin, "call_streaming", "count", GLib.Variant("u", count), Ferry.FOREVER,
                   self.cancellable, on_partial, ())

    def test_takes_partial_answers(self):
        numbers = []
        answer = self.stream(3, lambda partial: numbers.append(partial.unpack()))
        self.assertEqual((numbers, answer.unpack()), ([1, 2, 3], "done"))

    def test_cancels_a_running_hook_at_its_first_partial_answer(self):
        self.assert_cancelled(lambda: self.stream(2**31, lambda *_: self.cancellable.cancel()))

    def test_emits_and_unloads(self):
        self.assertEqual(list(self.host), [self.plugin])
        (outcome,) = run(self.host, "emit", "build", None, Ferry.FOREVER, None)
        self.assertEqual((outcome.get_plugin(), outcome.get_answer().unpack()),
                         (self.plugin, "build 1"))
        self.assertTrue(run(self.host, "unload", self.plugin, None))
        self.assertFalse(self.plugin.props.loaded)


class WebSocket(Case):
    ECHO = """if True:
        import asyncio, websockets

        async def echo(socket):
            async for message in socket:
                await socket.send(message)

        async def main():
            server = await websockets.serve(echo, "127.0.0.1", 0)
            print(server.sockets[0].getsockname()[1], flush=True)
            await asyncio.Future()

        asyncio.run(main())"""

    def test_echoes_cancels_and_closes(self):
        server = subprocess.Popen([sys.executable, "-c", self.ECHO], stdout=subprocess.PIPE)
        self.addCleanup(server.communicate)
        self.addCleanup(server.kill)
        request = Ferry.HttpRequest.new("GET", f"ws://127.0.0.1:{int(server.stdout.readline())}")
        socket = run(Ferry.HttpClient.new(None), "connect_web_socket", request, None)

        cancellable = Gio.Cancellable()
        finish = start(socket, "receive", cancellable)
        cancellable.cancel()
        self.assert_cancelled(finish)

        binary = Ferry.WebSocketMessageType.BINARY
        self.assertTrue(run(socket, "send", binary, GLib.Bytes(b"\0\xff"), None))
        message, kind = run(socket, "receive", None)
        self.assertEqual((message.get_data(), kind), (b"\0\xff", binary))

        socket.close(Ferry.WebSocketCloseCode.NORMAL, "done")
        self.assertIsNone(run(socket, "receive", None)[0])
        self.assertEqual((socket.get_close_code(), socket.get_close_reason()), (1000, "done"))


class Runtime(Case):
    def test_is_made_with_properties(self):
        runtime = Ferry.Runtime(workers=3)
        runtime.init(None)
        self.assertEqual(runtime.get_handle().get_counter(Ferry.Counter.WORKERS), 3)
        self.assertTrue(runtime.shutdown(Ferry.FOREVER))


if __name__ == "__main__":
    sys.excepthook = give_up
    unittest.main(argv=sys.argv[:1])
