# SPDX-License-Identifier: MIT
"""The same behaviours from a plugin in each language, and from scripts in a sandbox."""

import os
import signal
from pathlib import Path

from rig import (HERE, HOME, VALA_SUBJECT, Case, Ferry, Gio, GLib, main, needs_gjs, parse,
                 run_until, start)

CANCELLED = Gio.IOErrorEnum.CANCELLED
BASE = "import ferry\nferry.hook('u', 'u', name='square')(lambda call, number: number**2)\n"


class Behaviours:
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.code = cls.source.read_bytes()
        cls.path = cls.save(cls.file, cls.code)
        cls.save("base.py", BASE)
        cls.base = cls.describe("base", "python3")
        cls.plugin = cls.describe("subject", cls.loader, "Depends=base\n[Permissions]\n"
                                  f"Network={cls.url}\nHooks=double;note\n")

    def setUp(self):
        super().setUp()
        self.host.load_plugin(self.plugin)

    def test_answers(self):
        self.assertEqual(self.begin("add", "(2, -5)")(), parse("-3"))
        self.assertEqual(self.call("echo", "'Færge 🚢'"), "Færge 🚢")
        self.assertEqual(self.call("fetch", repr(self.url + "/bytes/100000")), 100000)

    def test_errors_keep_their_domain(self):
        self.assertEqual(self.failure(self.begin("refuse"), Gio.IOErrorEnum.NOT_FOUND),
                         "No such berth")
        self.failure(self.begin("fetch", repr(self.url + "/status/503")), Ferry.HttpError.STATUS)
        self.failure(self.begin("add", "'two'"), Ferry.PluginError.INVALID_ARGS)
        self.failure(self.begin("absent"), Ferry.PluginError.UNKNOWN_HOOK)

    def test_partial_answers_come_in_order(self):
        partials = []
        self.assertEqual(self.begin("count", "uint32 150", partials)(), parse("()"))
        self.assertEqual(partials, list(range(150)))

    def test_cancelling_stops_endless_partial_answers(self):
        partials = []
        finish = self.begin("count", "uint32 4000000000", partials)
        run_until(lambda: partials)
        self.cancellable.cancel()
        self.failure(finish, CANCELLED)

    def check_cancelling_hangs_up(self, hook):
        finish = self.begin(hook, repr(self.url + "/stall"))
        self.await_server("GET /stall")
        self.assertEqual(self.call("add", "(1, 1)"), 2)
        self.cancellable.cancel()
        self.failure(finish, CANCELLED)
        self.await_server("gone /stall")

    def test_cancelling_hangs_up(self):
        self.check_cancelling_hangs_up("fetch")

    def test_calls_the_host_and_a_dependency(self):
        self.assertEqual(self.call("ask_host", "'ab'"), "abab")
        self.assertEqual(self.call("ask_base", "uint32 7"), 49)

    def test_unloading_hangs_up_and_deactivates(self):
        finish = self.begin("fetch", repr(self.url + "/stall"))
        self.await_server("GET /stall")
        self.assertTrue(start(self.host, "unload", self.plugin, None)())
        self.failure(finish, CANCELLED)
        self.await_server("gone /stall")
        self.assertEqual(self.notes, ["goodbye from build 1"])
        self.failure(self.begin("build"), Ferry.PluginError.NOT_LOADED)

    def test_a_saved_file_reloads_and_a_broken_one_leaves_the_old_code(self):
        errors = []
        handler = self.host.connect("reloaded", lambda _, plugin, error: errors.append(error))
        self.host.props.watch = True
        self.assertEqual(self.call("build"), "build 1")

        self.save(self.file, self.code.replace(b"build 1", b"build 2"))
        run_until(lambda: errors and self.notes)
        self.assertEqual((errors, self.notes), ([None], ["goodbye from build 1"]))
        self.assertEqual(self.call("build"), "build 2")

        self.save(self.file, b"\n\nthis is (broken\n")
        run_until(lambda: errors[1:])
        self.assertIn(self.path + (":3: SyntaxError" if self.loader != "C" else ""),
                      errors[1].message)
        self.assertEqual(self.call("build"), "build 2")

        self.host.props.watch = False
        self.host.disconnect(handler)
        self.save(self.file, self.code)
        start(self.host, "unload", self.plugin, None)()


class Script(Behaviours):
    def place(self, mark):
        lines = self.code.decode().splitlines()
        return f"{self.path}:{[line.endswith(mark) for line in lines].index(True) + 1}"

    def test_an_exception_is_an_error_with_a_traceback_in_the_log(self):
        message = self.failure(self.begin("throw", "'aground %s'"), Ferry.PluginError.FAILED)
        self.assertEqual(message, f"{self.place('throws')}: {self.exception}: aground %s")
        self.await_log(self.frame % self.place("throws").rpartition(":")[2])

    def test_an_answer_that_does_not_fit_names_its_hook(self):
        for value in ("-1", "'7'", "1.5", "int64 4294967296", "[1]"):
            message = self.failure(self.begin("misfit", value), Ferry.PluginError.WRONG_TYPE)
            self.assertIn(self.place("misfits") + ": In the answer of hook “misfit”", message)
            self.assertIn("does not fit the type “u”", message)

    def test_values_of_every_type_come_back(self):
        for text in ("true", "byte 255", "int16 -32768", "uint16 65535", "uint32 4294967295",
                     "int64 -9223372036854775807", "uint64 18446744073709551615", "0.1", "2.0",
                     "''", "objectpath '/a'", "signature 'as'", "@ay []", "[byte 0, 1, 0]", "()",
                     "@as []", "(1, ('a', [2.5]), @mi 5)", "@mi nothing", "{1: 'a', 2: 'b'}",
                     "{'__proto__': <int64 1>, 'b': <['x']>, 'c': <@mv nothing>}", "[[1], []]",
                     "[<int64 1>, <'a'>]", "{'a', 1}", "@a{sv} {}"):
            with self.subTest(text):
                value = parse(text)
                args = GLib.Variant("(sv)", (value.get_type_string(), value))
                self.assertEqual(self.begin("convert", args)(), value)

    def test_values_that_do_not_fit_are_refused(self):
        for args in ("('as', <'abc'>)", "('b', <1>)", "('s', <1>)", "('o', <'a b'>)",
                     "('(ii)', <(1,)>)", "('y', <256>)", "('a{sv}', <[1]>)", "('(', <1>)",
                     "('t', <-1>)", "('ay', <'abc'>)"):
            with self.subTest(args):
                self.assertIn("TypeError",
                              self.failure(self.begin("convert", args), Ferry.PluginError.FAILED))

    def test_a_value_with_no_declared_type_has_its_own(self):
        for given, wanted in (("1", "int64 1"), ("['a']", "['a']"), ("@as []", "@av []"),
                              ("[<1>, <'a'>]", "[<int64 1>, <'a'>]"), ("@mi nothing", "()"),
                              ("{'a': 0.5}", "{'a': <0.5>}"), ("{1: 2}", "{int64 1: <int64 2>}")):
            self.assertEqual(self.begin("echo", given)(), parse(wanted))

    def test_large_bytes_come_back(self):
        data = GLib.Bytes.new(os.urandom(3 * 2**20))
        value = GLib.Variant.new_from_bytes(GLib.VariantType.new("ay"), data, True)
        self.assertTrue(self.begin("echo", value)().get_data_as_bytes().equal(data))

    def test_posts_and_reads_json(self):
        self.assertEqual(self.call("post", f"({self.url + '/echo'!r}, <{{'ø': <[1, 2]>}}>)"),
                         [{"ø": [1, 2]}, self.url + "/echo?q=a%26b", "text/plain; charset=utf-8"])

    def test_reads_the_response_of_a_failed_status(self):
        self.assertEqual(self.call("read_failure", repr(self.url + "/status/418")),
                         [418, "Status 418\n", Ferry.HttpError.STATUS])

    def test_cancelling_runs_finally_and_keeps_the_process(self):
        pid, partials = self.call("pid"), []
        finish = self.begin("linger", None, partials)
        run_until(lambda: partials)
        self.cancellable.cancel()
        self.failure(finish, CANCELLED)
        self.await_log("tidied up")
        self.cancellable = None
        self.assertEqual(self.call("pid"), pid)

    def test_a_hook_that_spins_is_killed_and_the_plugin_starts_again(self):
        grace = self.host.props.cancel_grace_ms
        self.addCleanup(self.host.set_property, "cancel-grace-ms", grace)
        self.host.props.cancel_grace_ms = 1
        finish = self.begin("spin")
        self.await_log("spinning")
        self.cancellable.cancel()
        self.failure(finish, CANCELLED)
        self.await_log("hook “spin” did not give up")
        self.cancellable = None
        self.assertEqual(self.call("build"), "build 1")

    def test_an_idle_plugin_sleeps(self):
        """A loop that polls is always runnable, and the watchdog would end this."""
        stat, in_a_row = Path(f"/proc/{self.call('pid')}/stat"), 0
        while in_a_row < 1000:
            in_a_row = in_a_row + 1 if stat.read_text().rpartition(")")[2].split()[0] == "S" else 0

    def test_a_killed_process_fails_its_calls(self):
        finish = self.begin("fetch", repr(self.url + "/stall"))
        self.await_server("GET /stall")
        os.kill(self.call("pid"), signal.SIGKILL)
        self.assertIn("SIGKILL", self.failure(finish, Ferry.PluginError.DIED))

    def test_reads_other_files_only_outside_a_sandbox(self):
        secret = Path(HOME.name, "secret")
        secret.write_text("s")
        self.assertEqual(bytes(self.call("read_file", repr(self.path))), self.code)
        finish = self.begin("read_file", repr(str(secret)))
        if self.isolation == Ferry.Isolation.SANDBOX:
            self.failure(finish, Gio.IOErrorEnum.PERMISSION_DENIED)
        else:
            self.assertEqual(bytes(finish().unpack()), b"s")
            self.assertEqual(self.plugin.get_isolation(), Ferry.Isolation.PROCESS)


class Sandboxed:
    isolation = Ferry.Isolation.SANDBOX

    def test_reaches_no_origin_that_was_not_granted(self):
        url = self.url.replace("127.0.0.1", "localhost") + "/bytes/1"
        self.failure(self.begin("fetch", repr(url)), Gio.IOErrorEnum.PERMISSION_DENIED)

    def test_every_thread_is_confined(self):
        """Privileges are dropped with the files, for one thread and those that it starts."""
        threads = list(Path(f"/proc/{self.call('pid')}/task").iterdir())
        self.assertGreater(len(threads), 1)
        for thread in threads:
            try:
                status = (thread / "status").read_text()
            except (FileNotFoundError, ProcessLookupError):
                continue
            self.assertIn("CapEff:\t0000000000000000\n", status)
            self.assertIn("Seccomp:\t2\n", status)


class InPython(Script):
    loader, file, source = "python3", "subject.py", HERE / "subject.py"
    exception, frame = "ValueError", 'subject.py", line %s, in throw'

    def test_cancelling_a_blocked_request_hangs_up(self):
        self.check_cancelling_hangs_up("fetch_blocking")

    def test_a_plain_generator_streams_and_calls_others(self):
        partials = []
        self.assertEqual(self.begin("count_blocking", "uint32 3", partials)().unpack(), (9, "aa"))
        self.assertEqual(partials, [0, 1, 2])

    def test_cancelling_ends_a_sleep(self):
        pid, partials = self.call("pid"), []
        finish = self.begin("doze", None, partials)
        run_until(lambda: partials)
        self.cancellable.cancel()
        self.failure(finish, CANCELLED)
        self.cancellable = None
        self.assertEqual(self.call("pid"), pid)

    def test_mistakes_are_errors_and_end_nothing(self):
        self.assertIn("await get_async() instead", self.failure(
            self.begin("block_the_loop", repr(self.url)), Ferry.PluginError.FAILED))
        self.assertIn("SystemExit: 3", self.failure(self.begin("leave"), Ferry.PluginError.FAILED))


class InJavaScript(Script):
    loader, file, source = "gjs", "subject.js", HERE / "subject.js"
    exception, frame = "RangeError", "subject.js:%s:11"


class Python(InPython, Case):
    def test_the_sockets_timers_and_threads_of_asyncio_work(self):
        self.assertEqual(self.call("greet_port", self.url.rpartition(":")[2])[:12], "HTTP/1.1 200")


@needs_gjs
class JavaScript(InJavaScript, Case):
    pass


class SandboxedPython(Sandboxed, InPython, Case):
    pass


@needs_gjs
class SandboxedJavaScript(Sandboxed, InJavaScript, Case):
    pass


if VALA_SUBJECT != "none":
    class Vala(Behaviours, Case):
        loader, file, source = "C", "libsubject.so", Path(VALA_SUBJECT)


if __name__ == "__main__":
    main()
