# SPDX-License-Identifier: MIT
"""The life of a plugin's process."""

import importlib.util
import io
import os
import sys

from ferry import _hooks, _loop
from ferry._errors import describe
from ferry._gi import Ferry, Gio


def import_plugin(name: str, script: str, folder: str) -> None:
    # Neither the plugin nor a file beside it may hide a module that Python itself needs.
    if not name.isidentifier() or name in sys.stdlib_module_names or name in sys.modules:
        name = "__plugin__"
    sys.path.append(folder)

    # Bytecode is dated to the second, so a reload could run the code from before the save.
    sys.dont_write_bytecode = True

    spec = importlib.util.spec_from_file_location(name, script)
    assert spec is not None and spec.loader is not None
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])


def main(version: str = "", plugin_id: str = "") -> None:
    running = Gio.Cancellable()
    _hooks.plugin, script = Ferry.runner_start(version, plugin_id, running)
    folder = os.path.dirname(_hooks.plugin.get_path())

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)

    try:
        import_plugin(plugin_id, script, folder)
        Ferry.runner_report(None)
    except BaseException as exception:
        Ferry.runner_report(describe(exception, folder, script))

    _loop.run(running)
