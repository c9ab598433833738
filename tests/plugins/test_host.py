# SPDX-License-Identifier: MIT
"""ferry-host as a user runs it: in a pipe, on a terminal, and with signals."""

import hashlib
import os
import pty
import re
import resource
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

ROOT, BUILD = (Path(argument).resolve() for argument in sys.argv[1:3])
HOST = BUILD / "plugins/cli/ferry-host"
MODULES = BUILD / "tests/plugins/modules"
PATIENCE = 60


class Running:
    """A ferry-host whose output and errors come on one descriptor."""

    def __init__(self, test, *words, terminal=False):
        self.test = test
        self.unread = b""
        if terminal:
            self.output, far = pty.openpty()
            self.input = os.dup(self.output)
            # As the leader of a session on the terminal, it gets SIGINT from Ctrl-C.
            self.process = subprocess.Popen(["setsid", "--ctty", HOST, *words], env=test.env,
                                            stdin=far, stdout=far, stderr=far)
        else:
            self.output, far = os.pipe()
            near, self.input = os.pipe()
            self.process = subprocess.Popen([HOST, *words], env=test.env,
                                            stdin=near, stdout=far, stderr=far)
            os.close(near)
        os.close(far)
        test.addCleanup(self.close)

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.input)
        os.close(self.output)

    def type(self, text):
        os.write(self.input, text.encode())

    def expect(self, text):
        """Reads up to the end of the text, and returns what came before it."""
        deadline = time.monotonic() + PATIENCE
        while text.encode() not in self.unread:
            ready = select.select([self.output], [], [], max(0, deadline - time.monotonic()))[0]
            try:
                more = os.read(self.output, 65536) if ready else b""
            except OSError:
                more = b""
            self.test.assertTrue(more, f"no {text!r} in {self.unread.decode()!r}")
            self.unread += more
        before, _, self.unread = self.unread.partition(text.encode())
        return before.decode()

    def expect_status(self, status):
        self.test.assertEqual(self.process.wait(PATIENCE), status)


class HostTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.home = Path(scratch.name)
        self.plugins = self.home / "my plugins"
        self.copies = self.home / "tmp"
        self.copies.mkdir()
        self.env = dict(os.environ, HOME=str(self.home), TMPDIR=str(self.copies), LC_ALL="C",
                        FERRY_PLUGIN_PATH=str(self.plugins), TERM="xterm", no_proxy="*")
        for name in ("XDG_DATA_HOME", "XDG_CACHE_HOME"):
            self.env.pop(name, None)
        # ThreadSanitizer would sleep for a second at each exit.
        self.env["TSAN_OPTIONS"] = self.env.get("TSAN_OPTIONS", "") + " atexit_sleep_ms=0"
        self.install("toolbox")

    def install(self, name, module="toolbox", directory=None):
        directory = directory or self.plugins
        directory.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(MODULES / f"lib{module}.so", directory / f"lib{name}.so")
        (directory / f"{name}.plugin").write_text(
            f"[Plugin]\nModule={name}\nDescription=Boîte à outils\nVersion=1.5\n", "utf-8")

    def require_sandbox(self):
        result = subprocess.run([HOST, "--isolate=sandbox", "toolbox", "build"], env=self.env,
                                capture_output=True, encoding="utf-8", timeout=PATIENCE, check=False)
        if "cannot have a sandbox" in result.stderr and "FERRY_TESTS_REQUIRE_ALL" not in os.environ:
            self.skipTest(f"Skipped, as {result.stderr.strip()}")

    def run_program(self, *command, status=0, **options):
        options.setdefault("cwd", self.home)
        result = subprocess.run(command, env=self.env, capture_output=True, encoding="utf-8",
                                timeout=PATIENCE, check=False, **options)
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        self.assertNotRegex(result.stderr, "CRITICAL|WARNING|Sanitizer")
        return result

    def host(self, *words, **options):
        return self.run_program(HOST, *words, **options)


class Commands(HostTest):
    def test_help_and_version(self):
        self.assertRegex(self.host("--version").stdout, r"^ferry-host \d+\.\d+\.\d+ ")
        text = self.host("--help").stdout
        manual = (ROOT / "plugins/cli/ferry-host.1").read_text().replace("\\-", "-")
        page = (ROOT / "doc/ferry-host.md").read_text("utf-8")
        for word in ("call emit list describe interactive new "
                     "--grant --isolate --plugin-dir --timeout --stats --version").split():
            for where in (text, manual, page):
                self.assertIn(word, where)

    def test_each_command_has_its_own_help(self):
        running = "--plugin-dir --timeout --isolate --grant --stats"
        for command, options in (("call", running), ("emit", running), ("interactive", running),
                                 ("list", "--plugin-dir"), ("new", "--language"), ("help", ""),
                                 ("describe", "--plugin-dir --isolate --grant")):
            with self.subTest(command):
                text = self.host(command, "--help").stdout
                self.assertRegex(text, rf"^Usage:\n  ferry-host (\S+ )?{command}\b")
                self.assertIn(f"Example:\n  ferry-host {command} ", text)
                self.assertEqual(re.findall(r"(?m)^  -\w, (--[\w-]+)", text), options.split())
                self.assertEqual(self.host("help", command).stdout, text)

    def test_help_runs_nothing(self):
        self.assertIn("new NAME", self.host("new", "hello", "-h").stdout)
        self.assertFalse((self.home / "hello").exists())
        self.assertEqual(self.host("toolbox", "fail", "--help").stdout, self.host("help").stdout)
        self.assertEqual(self.host("--", "toolbox", "echo", "--help").stdout, "--help\n")

    def test_words_stay_text(self):
        word = "-é %s $(id) 'a' \"b\""
        self.assertEqual(self.host("--", "toolbox", "echo", word).stdout, word + "\n")
        self.assertIn(f"toolbox: {word}\n", self.host("--", "toolbox", "say", word).stderr)

    def test_partial_answers_come_before_the_answer(self):
        result = self.host("--stats", "call", "toolbox", "count", "200")
        self.assertEqual(result.stdout.split(), [*map(str, range(1, 201)), "done"])
        self.assertRegex(result.stderr, r"longest pause was [\d.]+ ms\ntoolbox: deactivated\n$")
        self.assertEqual(list(self.copies.iterdir()), [])

    def test_isolation(self):
        isolate = "--isolate=process"
        result = self.host(isolate, "toolbox", "count", "2")
        self.assertEqual(result.stdout.split(), ["1", "2", "done"])
        self.assertIn("ferry-host: Plugin “toolbox” printed: toolbox: deactivated\n", result.stderr)
        self.assertEqual(list(self.copies.iterdir()), [])

        result = self.host(isolate, "toolbox", "raise", str(signal.SIGABRT.value), status=1)
        self.assertIn("Plugin “toolbox” crashed in hook “raise” (SIGABRT)", result.stderr)
        self.assertIn("not “jail”", self.host("--isolate=jail", "list", status=2).stderr)

    def test_sandbox(self):
        self.require_sandbox()
        with (self.plugins / "toolbox.plugin").open("a") as manifest:
            manifest.write("[Permissions]\nHooks=log\nRead=xdg-music\n")

        words = "--isolate=sandbox", "toolbox", "say", "hello"
        self.assertIn("asks for “Hooks=log”, but the host has not", self.host(*words, status=1).stderr)
        self.assertIn("ferry-host: toolbox: hello\n", self.host("--grant", *words).stderr)
        self.assertIn("Read everything in your Music folder (Read=xdg-music)",
                      self.host("describe", "toolbox").stdout)
        self.assertTrue((self.home / ".local/share/ferry/sandbox/ferry-host/toolbox").is_dir())

    def test_ways_to_name_a_plugin(self):
        del self.env["FERRY_PLUGIN_PATH"]
        for words in (["-p", "my plugins", "toolbox"], ["my plugins/toolbox.plugin"],
                      ["my plugins/libtoolbox.so"]):
            self.assertEqual(self.host(*words, "build").stdout, "build 1\n")

        self.install("mine", directory=self.home / ".local" / os.environ["PLUGIN_SUBDIR"])
        self.assertEqual(self.host("mine", "build").stdout, "build 1\n")

    def test_failures(self):
        (self.home / "notes.txt").write_text("Dear diary")
        for words, status, cause in (
            ("", 2, "try --help"),
            ("help nothing", 2, "no command “nothing”"),
            ("--colour", 2, "--colour"),
            ("--timeout soon list", 2, "not “soon”"),
            ("toolbox", 2, "Usage: call PLUGIN HOOK"),
            ("nobody build", 2, "neither a command nor a plugin"),
            ("toolbox nothing", 2, "no hook “nothing”; it has build, echo"),
            ("toolbox count many", 2, "“many” is not a whole number"),
            ("emit nothing", 2, "No loaded plugin has a hook “nothing”"),
            ("toolbox fail", 1, "fail: Failed on purpose"),
            ("./notes.txt build", 3, "not a shared object"),
            ("describe nobody", 3, "no plugin “nobody”"),
            ("--timeout 20ms toolbox stall", 124, "imed out"),
        ):
            with self.subTest(words):
                result = self.host(*words.split(), status=status)
                self.assertIn(cause, result.stderr)
                self.assertEqual(result.stdout, "")

    def test_list_describe_and_emit(self):
        self.install("zebra", "toolbox-2")
        result = self.host("list")
        self.assertRegex(result.stdout, r"^toolbox +1\.5 +Boîte à outils\nzebra ")
        self.assertNotIn("activated", result.stderr)

        self.assertRegex(self.host("describe", "zebra").stdout,
                         r"(?s)^Id: +zebra\n.*\necho +s +local +s +u\ncount +u +task\n")
        self.assertEqual(self.host("emit", "build").stdout, "toolbox: build 1\nzebra: build 2\n")

        (self.plugins / "broken.plugin").write_text("[Plugin]\n")
        for words in (["list"], ["emit", "build"]):
            result = self.host(*words, status=3)
            self.assertIn("broken.plugin”: Its [Plugin] group has no Module", result.stderr)
            self.assertIn("zebra", result.stdout)

    def test_watchdog(self):
        self.assertRegex(self.host("toolbox", "hog-loop", "120").stderr,
                         r"Hook “hog-loop” of “toolbox” held the main loop for \d+ ms")

    def test_reader_that_goes_away(self):
        result = self.run_program("sh", "-c", '"$0" toolbox count 4000000000 | head -n 1', HOST)
        self.assertEqual(result.stdout, "1\n")
        self.assertIn("deactivated", result.stderr)

    def test_script(self):
        script = ("# A comment\r\n\r\ntoolbox echo 'two words'\r\nunload toolbox\nemit build\n"
                  "toolbox echo 'open\nload toolbox\nreload toolbox\nemit build")
        result = self.host("interactive", "toolbox", input=script, status=2)
        self.assertEqual(result.stdout, "two words\ntoolbox: build 1\n")
        self.assertEqual(result.stderr.count("deactivated"), 3)

    def test_build_under_work_hides_the_installed_one(self):
        self.install("toolbox", "toolbox-2", self.home / "_build")
        result = self.host("interactive", "_build/toolbox.plugin", input="toolbox build\n")
        self.assertEqual(result.stdout, "build 2\n")

    def test_completion(self):
        script = ('. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
                  '_ferry_host "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; '
                  'echo "${COMPREPLY[*]}"')
        self.install("extra", directory=self.home / "more")
        for line, offers in (("des", "describe"), ("--t", "--timeout"), ("-t 5 too", "toolbox"),
                             ("toolbox hog", "hog-loop hog-thread"), ("call toolbox b", "build"),
                             ("--plugin-dir = more describe ex", "extra"), ("new t", "")):
            result = self.run_program("bash", "-c", script, ROOT / "plugins/cli/ferry-host.bash",
                                      HOST, *line.split())
            self.assertEqual(result.stdout.strip(), offers)

    def test_new_project_builds_and_runs(self):
        self.assertIn("cannot name a plugin", self.host("new", "../it's", status=2).stderr)
        self.assertIn("_build/my-first.plugin greet world", self.host("new", "my-first").stdout)
        self.assertIn("File exists", self.host("new", "my-first", status=1).stderr)

        self.env["PKG_CONFIG_PATH"] = os.pathsep.join(
            [str(BUILD / "meson-uninstalled"), self.env.get("PKG_CONFIG_PATH", "")])
        project = self.home / "my-first"
        self.run_program("meson", "setup", "--werror", "--fatal-meson-warnings", "_build",
                         cwd=project)
        self.run_program("ninja", "-C", "_build", cwd=project)
        result = self.host("_build/my-first.plugin", "greet", "world", cwd=project)
        self.assertEqual(result.stdout, "Hello, world\n")


class Examples(HostTest):
    def demo(self, *urls, **options):
        # Meson has built it all, and a second build must not run beside its tests.
        tools = self.home / "tools"
        tools.mkdir(exist_ok=True)
        shutil.copy(shutil.which("true"), tools / "ninja")
        self.env.update(FERRY_BUILD_DIR=str(BUILD), PATH=f"{tools}:{os.environ['PATH']}")
        return self.run_program(ROOT / "examples/demo", *urls, **options)

    def test_demo_with_its_own_server(self):
        result = self.demo()
        self.assertRegex(result.stdout, r"\n[0-9a-f]{64}\n")
        self.assertEqual(result.stdout.count("'200, "), 3)
        self.assertIn("{'fetched': 3, 'failed': 1}", result.stdout)
        self.assertEqual(result.stderr.count("the main loop's longest pause was"), 2)

    def test_demo_with_given_urls(self):
        with subprocess.Popen([BUILD / "examples/demo-server/ferry-demo-server"], env=self.env,
                              stdout=subprocess.PIPE, encoding="utf-8") as server:
            try:
                url = server.stdout.readline().strip() + "/bytes/3?a=1&b=2"
                result = self.demo(url)
            finally:
                server.terminate()
        self.assertIn(hashlib.sha256(b"abc").hexdigest(), result.stdout)
        self.assertIn(f"('{url}', '200, 3 bytes')", result.stdout)

        self.assertIn("URL", self.demo("not a url", status=1).stderr)

    def test_embedding(self):
        result = self.run_program(BUILD / "examples/plugins/embed", self.plugins, "say", "hello")
        self.assertEqual(result.stdout, "toolbox says: hello\ntoolbox: ()\n")

    def test_isolating(self):
        self.require_sandbox()
        words = BUILD / "examples/plugins/isolate", self.plugins / "toolbox.plugin"
        self.assertEqual(self.run_program(*words, "echo", "hello").stdout, "'hello'\n")


class Signals(HostTest):
    def test_interrupt_cancels_and_unloads(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            host = Running(self, "toolbox", "stall")
            host.expect("waiting")
            host.process.send_signal(number)
            host.expect("deactivated")
            host.expect_status(130)
            self.assertEqual(list(self.copies.iterdir()), [])

    def test_dump(self):
        host = Running(self, "toolbox", "stall")
        host.expect("waiting")
        host.process.send_signal(signal.SIGUSR1)
        host.expect("“toolbox”")
        host.expect("“stall”")
        self.assertIsNone(host.process.poll())
        host.process.terminate()
        host.expect_status(130)

    def test_hooks_that_ignore_cancellation(self):
        on_thread = Running(self, "toolbox", "hog-thread", "1000000")
        on_loop = Running(self, "toolbox", "hog-loop", "1000000")
        timed = Running(self, "--timeout", "0.1", "toolbox", "hog-loop", "1000000")
        for host in (on_thread, on_loop):
            host.expect("hogging")
            host.process.send_signal(signal.SIGINT)

        on_thread.expect("still running")
        on_thread.expect("“hog-thread”")
        on_thread.expect_status(130)
        on_loop.expect("The main loop does not answer")
        on_loop.expect("“hog-loop”")
        on_loop.expect_status(130)
        timed.expect_status(124)

        # The next run removes the copies that those had to leave.
        self.host("toolbox", "build")
        self.assertEqual(list(self.copies.iterdir()), [])

    def crash(self, *words):
        """Returns the errors and the status, which is a sanitizer's own if there is one."""
        def limit():
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_STACK, (2**21, 2**21))

        for name in ("ASAN_OPTIONS", "TSAN_OPTIONS"):
            self.env[name] = self.env.get(name, "") + " symbolize=0"
        result = subprocess.run([HOST, "toolbox", *words], env=self.env, capture_output=True,
                                encoding="utf-8", timeout=PATIENCE, check=False, preexec_fn=limit)
        self.assertNotEqual(result.returncode, 0)
        return result.stderr, result.returncode

    def test_overflow_names_the_plugin_and_the_hook(self):
        for mode in ("task", "local", "main", "blocking"):
            with self.subTest(mode):
                errors, status = self.crash("overflow-" + mode)
                self.assertIn(f"Hook “overflow-{mode}” of “toolbox” overflowed its stack", errors)
                if "Sanitizer" not in errors:
                    self.assertEqual(status, -signal.SIGSEGV)

    def test_fatal_signals_name_the_plugin_and_the_hook(self):
        for number in (signal.SIGSEGV, signal.SIGABRT, signal.SIGTRAP, signal.SIGFPE):
            with self.subTest(number.name):
                errors, status = self.crash("raise", str(number.value))
                self.assertIn(f"Hook “raise” of “toolbox” crashed ({number.name})\n", errors)
                if "Sanitizer" not in errors:
                    self.assertEqual(status, -number)

    def test_terminal(self):
        host = Running(self, "interactive", "toolbox", terminal=True)
        host.expect("ferry> ")
        host.type("half a thought\x03")
        host.expect("ferry> ")

        host.type("toolbox stall\n")
        host.expect("(Ctrl-C cancels)")
        host.type("\x03")
        host.expect("stall: Cancelled")
        host.expect("ferry> ")

        (self.plugins / "libtoolbox.so").write_bytes(b"\x7fELF")
        host.expect("Kept the old “toolbox”")
        host.type("toolbox build\n")
        host.expect("build 1")

        self.install("toolbox", "toolbox-2")
        host.expect("Reloaded “toolbox”")
        host.type("toolbox build\n")
        host.expect("build 2")
        host.expect("ferry> ")

        host.type("\x04")
        host.expect("deactivated")
        host.expect_status(0)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1] + sys.argv[3:], verbosity=2)
