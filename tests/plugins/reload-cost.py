#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Measures what each reload adds to a process: reload-cost.py FERRY-HOST PLUGIN.so"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

WARM_UP = 20
ROUNDS = 500
UNITS = ("KiB resident", "KiB of it private", "mappings", "KiB in TMPDIR", "threads", "descriptors")


def take_stock(pid: int, copies: Path) -> list[int]:
    process = Path(f"/proc/{pid}")
    status = dict(re.findall(r"^(\w+):\s+(\d+)", (process / "status").read_text(), re.MULTILINE))
    return [
        int(status["VmRSS"]),
        int(status["RssAnon"]),
        (process / "maps").read_text().count("\n"),
        int(subprocess.check_output(["du", "-sk", copies]).split()[0]),
        int(status["Threads"]),
        len(list((process / "fd").iterdir())),
    ]


def measure(program: str, code: bytes, rebuilds: bool, folder: Path) -> list[float]:
    plugin = folder / "libmeasured.so"
    copies = folder / "copies"
    copies.mkdir()
    plugin.write_bytes(code)
    stocks = []

    with subprocess.Popen([program, "interactive", plugin], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, encoding="utf-8", bufsize=1,
                          env=dict(os.environ, TMPDIR=str(copies))) as host:
        assert host.stdin is not None and host.stdout is not None
        for number in range(WARM_UP + ROUNDS + 1):
            host.stdin.write("reload measured\nlist\n")
            next(line for line in host.stdout if line.startswith("measured "))
            if number in (WARM_UP, WARM_UP + ROUNDS):
                stocks.append(take_stock(host.pid, copies))
            if rebuilds:
                # Bytes after the end make it another build, and change nothing else.
                plugin.write_bytes(code + str(number).encode())

    return [(after - before) / ROUNDS for before, after in zip(*stocks)]


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)

    code = Path(sys.argv[2]).read_bytes()
    print(f"The plugin has {len(code)} bytes. Means of {ROUNDS} reloads:")
    for label, rebuilds in (("a new build", True), ("the same build", False)):
        with tempfile.TemporaryDirectory() as folder:
            costs = measure(sys.argv[1], code, rebuilds, Path(folder))
        print(f"{label}:", ", ".join(f"{cost:.2f} {unit}" for cost, unit in zip(costs, UNITS)))


if __name__ == "__main__":
    main()
