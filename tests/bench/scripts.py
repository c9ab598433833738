# SPDX-License-Identifier: MIT
"""What plugins in Python and JavaScript cost, beside their bare interpreters and a plugin in C.

Its argument is the module that is built from isolation-plugin.c. Rounds alternate, and each figure
is a median.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import gi  # type: ignore

gi.require_version("Ferry", "1")
from gi.repository import Ferry, GLib  # type: ignore  # noqa: E402

ROUNDS = 31
CALLS = 20
MIB = 1024 * 1024

SCRIPTS = {
    "python3": ("bench.py", f"""import ferry
ONES = bytes([1]) * {MIB}
@ferry.hook("u", "ay", name="bytes")
def ones(call, size): return ONES
@ferry.hook("s", "s")
def echo(call, text): return text
"""),
    "gjs": ("bench.js", f"""import {{hook}} from 'resource:///org/ferry/ferry.js';
const ONES = new Uint8Array({MIB}).fill(1);
hook('bytes', {{args: 'u', answer: 'ay'}}, () => ONES);
hook('echo', {{args: 's', answer: 's'}}, (call, text) => text);
"""),
}

# Each says when it has imported Ferry, so that its exit is not timed.
BARE = {
    "python3": [sys.executable, "-I", "-c", "import gi; gi.require_version('Ferry', '1'); "
                "from gi.repository import Ferry; print(flush=True)"],
    "gjs": ["gjs", "-c", "imports.gi.Ferry; print('')"],
}


def time_bare(loader: str) -> float:
    began = time.perf_counter()
    with subprocess.Popen(BARE[loader], stdout=subprocess.PIPE) as process:
        assert process.stdout is not None and process.stdout.readline() == b"\n"
        return time.perf_counter() - began


def new_host() -> Any:
    host = Ferry.PluginHost.new(None)
    host.set_isolation(Ferry.Isolation.PROCESS)
    for loader in SCRIPTS:
        host.enable_loader(loader)
    return host


def time_load(manifest: str) -> float:
    host = new_host()
    began = time.perf_counter()
    host.load(manifest)
    taken = time.perf_counter() - began
    host.shutdown(Ferry.FOREVER)
    return taken


def time_calls(plugin: Any, hook: str, args: Any, size: int) -> float:
    began = time.perf_counter()
    for _ in range(CALLS):
        assert plugin.call_sync(hook, args, Ferry.FOREVER, None).get_size() == size
    return (time.perf_counter() - began) / CALLS


def compare(what: str, ours: Callable[[], float], theirs: Callable[[], float]) -> None:
    rounds = [(ours(), theirs()) for _ in range(ROUNDS)]
    mine, other = (statistics.median(times) * 1000 for times in zip(*rounds))
    print(f"{what:48} {mine:8.3f} ms {other:8.3f} ms {mine / other:6.2f}×", flush=True)


def measure(loader: str, folder: Path) -> None:
    name, code = SCRIPTS[loader]
    (folder / name).write_text(code)
    manifest = folder / "bench.plugin"
    manifest.write_text(f"[Plugin]\nModule=bench\nLoader={loader}\n")
    compare(f"{loader}: start, beside the bare interpreter",
            partial(time_load, str(manifest)), partial(time_bare, loader))

    host = new_host()
    script, native = host.load(str(manifest)), host.load(sys.argv[1])
    for what, call in (("1 MiB answer", ("bytes", GLib.Variant("u", MIB), MIB)),
                       ("small call", ("echo", GLib.Variant("s", "ahoy"), 5))):
        compare(f"{loader}: {what}, beside C", partial(time_calls, script, *call),
                partial(time_calls, native, *call))
    host.shutdown(Ferry.FOREVER)


for each in SCRIPTS:
    with tempfile.TemporaryDirectory() as scratch:
        measure(each, Path(scratch))
