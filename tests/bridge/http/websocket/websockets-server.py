# SPDX-License-Identifier: MIT
"""A server of python3-websockets with its stock settings, on loopback. servers.h lists its paths.

Usage: websockets-server.py PORT SECURE_PORT, in a folder with server.pem and server.key.
"""

import asyncio
import collections
import logging
import ssl
import sys
from http import HTTPStatus

import websockets

farewells = collections.defaultdict(lambda: asyncio.get_running_loop().create_future())
visits = collections.Counter()


async def guard(target, headers):
    path, _, query = target.partition("?")
    if path == "/private" and headers.get("Authorization") != "Bearer fresh":
        return HTTPStatus.UNAUTHORIZED, [("WWW-Authenticate", "Bearer")], b"Who is it?\n"
    if path == "/redirect":
        return HTTPStatus.FOUND, [("Location", query), ("Set-Cookie", "via=redirect")], b""
    if path == "/flaky":
        visits[query] += 1
        if visits[query] == 2:
            return HTTPStatus.SERVICE_UNAVAILABLE, [], b""
    return None


async def talk(socket, path, query):
    if path == "/farewell":
        await socket.send(await farewells[query])
    elif path == "/leave":
        await socket.send("bye")
        await socket.close(4000, "bedtime")
    elif path in ("/request", "/private"):
        await socket.send(f"{socket.path}\n{socket.request_headers}")
    elif path == "/fragments":
        await socket.send(["one, ", "", "two, " * 20, "três"])
    elif path == "/ping":
        await (await socket.ping(b"anybody home?"))
    elif path == "/flaky":
        await socket.send(f"visit {visits[query]}")
        if visits[query] == 1:
            await (await socket.ping())
            socket.transport.abort()
        else:
            await socket.wait_closed()
    else:
        async for message in socket:
            await socket.send(message)


async def serve(socket):
    path, _, query = socket.path.partition("?")
    try:
        await talk(socket, path, query)
        await socket.close()
    finally:
        await socket.wait_closed()
        if query and path != "/farewell" and (path != "/flaky" or visits[query] > 2):
            farewells[query].set_result(f"{socket.close_code} {socket.close_reason}")


async def main():
    logging.disable()
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("server.pem", "server.key")
    for port, context in (sys.argv[2], tls), (sys.argv[1], None):
        await websockets.serve(serve, "127.0.0.1", int(port), ssl=context, process_request=guard,
                               subprotocols=["chat.v2"], extra_headers={"Set-Cookie": "seen=yes"})
    await asyncio.Future()


asyncio.run(main())
