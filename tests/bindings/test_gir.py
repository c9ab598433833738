# SPDX-License-Identifier: MIT
"""What the introspection data offers to bindings, and what it keeps from them."""

import subprocess
import sys
import unittest
import xml.etree.ElementTree as ET

GIR, LIBRARY = sys.argv[1:3]
CORE = "{http://www.gtk.org/introspection/core/1.0}"
C = "{http://www.gtk.org/introspection/c/1.0}"
GLIB = "{http://www.gtk.org/introspection/glib/1.0}"
NAMESPACE = ET.parse(GIR).find(CORE + "namespace")

# These run only on a thread's own stack: from a main loop, or a handler or a renewal on the pool.
SAFE_CALLBACKS = {"HandlerFunc", "Gio.AsyncReadyCallback", "HttpProgressFunc", "HttpRenewFunc",
                  "PartialFunc"}


def is_bound(element):
    return element.get("introspectable") != "0"


def find_bound_functions(parent):
    for child in filter(is_bound, parent):
        if child.tag in (CORE + "function", CORE + "method", CORE + "constructor"):
            yield child.get(C + "identifier"), child
        else:
            yield from find_bound_functions(child)


BOUND = dict(find_bound_functions(NAMESPACE))


class Gir(unittest.TestCase):
    def test_describes_every_exported_function(self):
        exported = subprocess.check_output(
            ["nm", "--dynamic", "--defined-only", "--format=just-symbols", LIBRARY], text=True)
        described = {element.get(C + "identifier") or element.get(GLIB + "get-type")
                     for element in NAMESPACE.iter()}
        self.assertIn("ferry_spawn", exported.split())
        self.assertEqual(set(exported.split()) - described, set())

    def test_no_callback_can_run_on_the_stack_of_a_task(self):
        taken = {parameter.find(CORE + "type").get("name")
                 for function in BOUND.values() for parameter in function.iter(CORE + "parameter")
                 if parameter.get("scope") is not None}
        self.assertEqual(taken - {"GLib.DestroyNotify"}, SAFE_CALLBACKS)

    def test_nothing_that_needs_a_task_or_a_future_is_bound(self):
        for name in ("spawn", "spawn_local", "spawn_blocking", "spawn_compute", "spawn_gio",
                     "await", "yield", "block_on", "block_in_place", "run_shielded",
                     "run_unbudgeted", "select", "deliver", "plugin_add_hook",
                     "plugin_host_add_hook", "plugin_call"):
            with self.subTest(name):
                self.assertIsNotNone(NAMESPACE.find(f".//*[@{C}identifier='ferry_{name}']"))
                self.assertNotIn("ferry_" + name, BOUND)

    def test_no_bound_function_has_an_untyped_value(self):
        for name, function in BOUND.items():
            parameters = list(function.iter(CORE + "parameter"))
            closures = {parameter.get("closure") for parameter in parameters}
            values = [parameter for i, parameter in enumerate(parameters) if str(i) not in closures]
            for value in [*values, function.find(CORE + "return-value")]:
                self.assertIsNone(value.find(CORE + "type[@name='gpointer']"), name)

    def test_each_async_function_has_its_finish(self):
        starts = [name for name in BOUND if name.endswith("_async")]
        self.assertIn("ferry_plugin_call_async", starts)
        for name in starts:
            self.assertIn(name.removesuffix("_async") + "_finish", BOUND)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
