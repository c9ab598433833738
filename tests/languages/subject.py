# SPDX-License-Identifier: MIT
"""The plugin that test_behaviours.py puts through its paces. Its twins have the same hooks."""

import os
import sys

import ferry
from gi.repository import Gio

BUILD = "build 1"


@ferry.hook("*")
def echo(call, value):
    return value


@ferry.hook("(ii)", "i")
async def add(call, a, b):
    return a + b


@ferry.hook()
async def build(call):
    return BUILD


@ferry.hook()
def refuse(call):
    raise ferry.Error.new_literal(Gio.io_error_quark(), "No such berth", Gio.IOErrorEnum.NOT_FOUND)


@ferry.hook("u", partial="u")
async def count(call, limit):
    for number in range(limit):
        yield number


@ferry.hook("s", "t")
async def fetch(call, url):
    return len((await call.http.get_async(url)).body)


@ferry.hook("s")
async def ask_host(call, text):
    return await call.host.call_async("double", text)


@ferry.hook("u")
async def ask_base(call, number):
    return await call.dependency("base").call_async("square", number)


@ferry.hook()
async def deactivate(call):
    await call.host.call_async("note", "goodbye from " + BUILD)


# The rest is for scripts only.

@ferry.hook("s")
async def throw(call, text):
    raise ValueError(text)  # throws


@ferry.hook("*", "u")  # misfits
def misfit(call, value):
    return value


@ferry.hook("(sv)")
def convert(call, type_, value):
    return ferry.pack(value, type_)


@ferry.hook("s")
async def read_failure(call, url):
    try:
        await call.http.get_async(url)
    except ferry.StatusError as error:
        return [error.response.status, error.response.text, error.code]


@ferry.hook("(sv)")
async def post(call, url, value):
    response = await call.http.post_async(url, json=value, query={"q": "a&b"}, total_timeout=60000)
    return [response.json(), response.url, response.headers["content-type"]]


@ferry.hook()
async def linger(call):
    import asyncio

    try:
        yield "waiting"
        await asyncio.sleep(0.001)
        await asyncio.sleep(3600)
    finally:
        print("tidied up")


@ferry.hook()
async def spin(call):
    print("spinning")
    while True:
        pass


@ferry.hook(answer="i")
def pid(call):
    return os.getpid()


@ferry.hook("s")
def read_file(call, path):
    return Gio.File.new_for_path(path).load_contents(None)[1]


# And these for Python.

@ferry.hook("s", "t")
def fetch_blocking(call, url):
    return len(call.http.get(url).body)


@ferry.hook("u", partial="u")
def count_blocking(call, limit):
    yield from range(limit)
    return call.dependency("base").call("square", limit), call.host.call("double", "a")


@ferry.hook()
def doze(call):
    call.send("dozing")
    call.sleep(3600)


@ferry.hook("s")
async def block_the_loop(call, url):
    call.http.get(url)


@ferry.hook()
def leave(call):
    sys.exit(3)


@ferry.hook("i")
async def greet_port(call, port):
    import asyncio

    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(b"GET /bytes/1 HTTP/1.1\r\nHost: a\r\n\r\n")
    line = await asyncio.wait_for(reader.readline(), 60)
    writer.close()
    return await asyncio.to_thread(line.decode)
