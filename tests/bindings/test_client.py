# SPDX-License-Identifier: MIT
"""A client's settings, threads, sign-in and cache, from Python."""

import faulthandler
import sys
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor

import gi

gi.require_version("Ferry", "1")
from gi.repository import Ferry, Gio, GLib, GObject  # noqa: E402

site, folder = sys.argv[1:3]


def get(path, **properties):
    return Ferry.HttpRequest(url=site + path, **properties)


def send_all(client, *requests):
    results = []
    for request in requests:
        client.send_async(request, None, lambda _, result: results.append(result))
    while len(results) < len(requests):
        GLib.MainContext.default().iteration(True)
    return [client.send_finish(result) for result in results]


class Client(unittest.TestCase):
    def test_properties_begin_at_their_defaults_and_keep_what_is_set(self):
        values = dict(
            connect_timeout=1, stall_timeout=2, total_timeout=3, max_transfers=4,
            max_transfers_per_host=5, user_agent="Notes/1.0", allow_http2=False, keep_cookies=True,
            cookie_file="/a", proxy="", proxy_resolver=Gio.SimpleProxyResolver(), ca_file="/b",
            certificate_file="/c", key_file="/d", unix_socket="/e", cache_directory="/f",
            cache_max_size=6)
        plain, changed = Ferry.HttpClient(), Ferry.HttpClient(key_password="x", **values)
        for spec in plain.list_properties():
            if spec.name != "handle" and spec.flags & GObject.ParamFlags.READABLE:
                default = getattr(spec, "default_value", None)
                self.assertEqual(plain.get_property(spec.name), default, spec.name)
                self.assertEqual(changed.get_property(spec.name),
                                 values.pop(spec.name.replace("-", "_")))
        self.assertEqual(values, {})

    def test_a_thread_reads_a_failed_status(self):
        client = Ferry.HttpClient(user_agent="Notes/1.0", total_timeout=30_000)

        def fetch(url):
            response = client.send(Ferry.HttpRequest(url=url, check_status=False), None)
            return response.get_status(), response.dup_text()

        with ThreadPoolExecutor() as pool:
            self.assertEqual(pool.submit(fetch, site).result(), (401, "Sign in first"))

    def test_a_status_can_be_checked_afterwards(self):
        client = Ferry.HttpClient()
        self.assertTrue(client.send(get("/token"), None).check_status())
        with self.assertRaises(GLib.Error) as early:
            client.send(get("/private"), None)
        with self.assertRaises(GLib.Error) as late:
            client.send(get("/private", check_status=False), None).check_status()
        self.assertEqual(repr(late.exception), repr(early.exception))

    def test_has_a_cache(self):
        client = Ferry.HttpClient(cache_directory=folder)
        first, second = (client.send(get("/visit"), None) for _ in range(2))
        self.assertEqual((second.get_source(), second.dup_text()),
                         (Ferry.HttpSource.CACHE, first.dup_text()))

    def sign_in(self, client):
        sign_in = Ferry.HttpSignIn.new("ada")
        sign_in.add_origin(site)
        client.add_sign_in(sign_in)
        return sign_in

    def test_renews_on_the_pool(self):
        client = Ferry.HttpClient(user_agent="Notes/1.0")
        self.sign_in(client).set_renew_func(lambda own: own.send(get("/token"), None).dup_text())
        self.assertEqual(send_all(client, get("/private"))[0].dup_text(), "Notes/1.0")

    def test_renews_once_for_all_on_the_main_loop(self):
        client, threads = Ferry.HttpClient(), []
        sign_in = self.sign_in(client)
        sign_in.set_token("stale")
        sign_in.connect("needs-token", lambda _: (threads.append(threading.get_ident()),
                                                  GLib.idle_add(sign_in.set_token, "fresh")))
        responses = send_all(client, *[get("/private")] * 5)
        self.assertEqual([response.get_status() for response in responses], [200] * 5)
        self.assertEqual(threads, [threading.get_ident()])

    def test_whoever_declines_to_sign_in_is_asked_once(self):
        client, asked = Ferry.HttpClient(), []
        sign_in = self.sign_in(client)
        sign_in.connect("needs-token", lambda _: asked.append(sign_in.set_token(None)))
        (response,) = send_all(client, get("/private", check_status=False))
        self.assertEqual((response.get_status(), len(asked)), (401, 1))

    def test_closing_a_window_ends_its_wait_for_a_token(self):
        scope = Ferry.Scope.new(None)
        client = Ferry.HttpClient(handle=scope.get_handle())
        self.sign_in(client).connect("needs-token", lambda _: scope.run_dispose())
        with self.assertRaises(GLib.Error) as caught:
            send_all(client, get("/private"))
        self.assertTrue(caught.exception.matches(Gio.io_error_quark(), Gio.IOErrorEnum.CANCELLED))


if __name__ == "__main__":
    faulthandler.dump_traceback_later(100, exit=True)
    unittest.main(argv=sys.argv[:1])
