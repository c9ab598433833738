# SPDX-License-Identifier: MIT
"""Runs a command with two more arguments: the URL of a small site, and an empty folder."""

import asyncio
import http
import itertools
import os
import sys
import tempfile

try:
    import websockets
except ImportError:
    print("There is no python3-websockets", file=sys.stderr)
    sys.exit(1 if os.getenv("FERRY_TESTS_REQUIRE_ALL") == "1" else 77)

visits = itertools.count(1)


async def answer(path, headers):
    if path == "/visit":
        return http.HTTPStatus.OK, {"Cache-Control": "max-age=3600"}, b"%d" % next(visits)
    if path == "/token":
        return http.HTTPStatus.OK, {}, b"fresh"
    if path == "/private" and headers.get("Authorization") == "Bearer fresh":
        return http.HTTPStatus.OK, {}, headers["User-Agent"].encode()
    if path != "/echo":
        return http.HTTPStatus.UNAUTHORIZED, {}, b"Sign in first"


async def echo(socket):
    await socket.send(await socket.recv())


async def main(folder):
    async with websockets.serve(echo, "127.0.0.1", 0, process_request=answer) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        return await (await asyncio.create_subprocess_exec(*sys.argv[1:], url, folder)).wait()


with tempfile.TemporaryDirectory() as scratch:
    sys.exit(asyncio.run(main(scratch)))
