#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Checks that each folder of the library uses only those before it, by includes and by symbols.

Then it plants a breach of each rule in a scratch copy, and fails unless that is reported.
Run it from the top of the tree, as: .ci/check-layout.py BUILD_DIR
"""

import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

# Lowest first.
ORDER = {
    "runtime": ["base", "platform", "core", "exec", "sync", "inspect"],
    "bridge": [".", "gio", "http/format", "http/body", "http/cookies", "http/transport",
               "http/engine", "http/cache", "http/client", "http/sign-in", "http/websocket"],
    "plugins": ["loader", "call", "instance", "wire", "sandbox", "process",
                "host", "runner", "cli"],
}
FOLDERS = [Path(layer, folder) for layer, folders in ORDER.items() for folder in folders]
NOT_LIBRARY = Path("plugins/cli/template")
CURL_FOLDER = Path("bridge/http/engine")

# The one private header of runtime/ that the other layers include, and the types that it hides.
DOOR = Path("runtime/ferry-runtime-private.h")
OPAQUE = ["FerryFuture", "FerryHandle", "FerryWork", "FerryLoop"]

# A file, what is appended to it, and what the check must then say of it.
PLANTS = [
    ("runtime/sync/planted.h", "", None),
    ("runtime/base/planted.h", '#include "runtime/sync/planted.h"', "includes runtime/sync/"),
    ("runtime/base/planted.c", "#include <runtime/sync/ferry-channel.h>\n"
     "void planted (void) { ferry_sender_unref (NULL); }", "uses ferry_sender_unref"),
    ("bridge/planted.h", '#include "runtime/sync/planted.h"', f"not through {DOOR}"),
    ("bridge/gio/planted.h", "#include <curl/curl.h>", "includes libcurl"),
    ("bridge/gio/planted.c", "char *curl_version (void);\n"
     "void planted (void) { curl_version (); }", "uses libcurl"),
    ("plugins/planted/planted.h", "", "is in no known folder"),
    (str(DOOR), "struct _FerryFuture { int planted; };", "shows the fields of FerryFuture"),
]


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def list_sources(root: Path) -> list[Path]:
    paths = (p.relative_to(root) for layer in ORDER for p in (root / layer).rglob("*.[chS]"))
    return sorted(p for p in paths if p.parent != NOT_LIBRARY)


def compiler(root: Path) -> list[str]:
    flags = output("pkg-config", "--cflags", "gio-2.0").split()
    return ["cc", "-D_GNU_SOURCE", f"-I{root}", f"-I{root}/include", *flags]


def rank(path: Path) -> float:
    """The place of a file in the order. The door stands above the rest of its layer."""
    return len(ORDER["runtime"]) - 0.5 if path == DOOR else FOLDERS.index(path.parent)


def check_includes(root: Path, sources: list[Path]) -> Iterator[str]:
    for source in sources:
        text = (root / source).read_text()
        for name in re.findall(r'^\s*#\s*include\s*[<"](.+?)[>"]', text, re.MULTILINE):
            if name.startswith("curl/") and source.parent != CURL_FOLDER:
                yield f"{source}: includes libcurl outside {CURL_FOLDER}"
            for header in {source.parent / name, Path(name)}.intersection(sources):
                if rank(header) > rank(source):
                    yield f"{source}: includes {header}, which stands above it"
                elif header.parts[0] == "runtime" != source.parts[0] and header != DOOR:
                    yield f"{source}: includes {header}, and not through {DOOR}"


def check_symbols(objects: dict[Path, Path]) -> Iterator[str]:
    def symbols(source: Path, which: str) -> list[str]:
        return output("nm", "-g", "--format=just-symbols", which, objects[source]).split()

    definers = {name: source for source in objects for name in symbols(source, "--defined-only")}
    for source in objects:
        for name in symbols(source, "--undefined-only"):
            if name.startswith("curl_") and source.parent != CURL_FOLDER:
                yield f"{source}: uses libcurl's {name} outside {CURL_FOLDER}"
            if rank(definers.get(name, source)) > rank(source):
                yield f"{source}: uses {name} of {definers[name]}, which stands above it"


def check_door(root: Path) -> Iterator[str]:
    def compiles(code: str) -> bool:
        return subprocess.run([*compiler(root), "-fsyntax-only", "-xc", "-"], text=True,
                              input=f"#include <{DOOR}>\n{code}\n",
                              stderr=subprocess.DEVNULL).returncode == 0

    if not compiles("int size = sizeof (FerryFuture *);"):
        yield f"{DOOR}: does not compile by itself"
    for name in OPAQUE:
        if compiles(f"int size = sizeof ({name});"):
            yield f"{DOOR}: shows the fields of {name}"


def check(root: Path, objects: dict[Path, Path]) -> Iterator[str]:
    sources = list_sources(root)
    known = [source for source in sources if source.parent in FOLDERS or source == DOOR]

    yield from (f"{source}: is in no known folder" for source in sources if source not in known)
    yield from check_includes(root, known)
    yield from check_symbols({source: objects[source] for source in known if source in objects})
    yield from check_door(root)


def find_objects(build: Path) -> dict[Path, Path]:
    """Maps the library's sources to their objects, which Meson names after the sources' paths."""
    sources = {str(source).replace("/", "_") + ".o": source for source in list_sources(Path())}
    names = [Path(line).name for line in output("ar", "t", build / "libferry-internal.a").split()]
    compiled = [name for name in names if name.endswith(".c.o")]  # assembly uses nothing
    return {sources[name]: build / "libferry-internal.a.p" / name for name in compiled}


def check_plants(scratch: Path, objects: dict[Path, Path]) -> Iterator[str]:
    for folder in [*ORDER, "include"]:
        shutil.copytree(folder, scratch / folder)
    for name, text, _ in PLANTS:
        path = scratch / name
        path.parent.mkdir(exist_ok=True)
        with path.open("a") as file:
            print(text, file=file)
        if path.suffix == ".c":
            objects = objects | {Path(name): path.with_suffix(".o")}
            output(*compiler(scratch), "-c", path, "-o", path.with_suffix(".o"))

    reports = list(check(scratch, objects))
    for name, _, expected in PLANTS:
        if expected and not any(r.startswith(f"{name}:") and expected in r for r in reports):
            yield f"{name}: the check missed a planted breach ({expected})"


def main() -> int:
    objects = find_objects(Path(sys.argv[1]))
    with tempfile.TemporaryDirectory() as scratch:
        errors = [*check(Path(), objects), *check_plants(Path(scratch), objects)]

    for error in errors:
        print(f"error: {error}", file=sys.stderr)
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main())
