# SPDX-License-Identifier: MIT
"""Searches the server's seabirds. If the user types on, the request is cancelled."""

import ferry


@ferry.hook("(ss)", "a(sss)")
def search(call: ferry.Call, server: str, query: str) -> list[tuple[str, ...]]:
    lines = call.http.get(f"{server}/search/seabirds", query={"q": query}).text.splitlines()
    return [tuple(line.split("\t")) for line in lines]
