# SPDX-License-Identifier: MIT
"""Builds the API reference with gi-docgen, with the manual's pages beside it, and checks it."""

import argparse
import json
import re
import shutil
import subprocess
import sys
import xml.etree.ElementTree as ET
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
MANUAL = HERE.parent
README = MANUAL.parent / "README.md"

CORE = "{http://www.gtk.org/introspection/core/1.0}"
C_IDENTIFIER = "{http://www.gtk.org/introspection/c/1.0}identifier"
PAGE_KINDS = {"function": "type_func", "method": "method", "constructor": "ctor"}


def find_functions(gir: ET.Element) -> Iterator[tuple[ET.Element, str]]:
    """Yields each function with the name of its page."""
    for item in gir.iterfind(f"{CORE}namespace/*"):
        if item.tag == CORE + "function" and item.get("moved-to") is None:
            yield item, f"func.{item.get('name')}.html"
        for member in item:
            if kind := PAGE_KINDS.get(member.tag.removeprefix(CORE)):
                yield member, f"{kind}.{item.get('name')}.{member.get('name')}.html"


def can_be_cancelled(function: ET.Element) -> bool:
    """Whether it has a cancellable, makes a future, or takes one as an argument."""
    if function.get("name") == "ref":
        return False
    values = [*function.iter(CORE + "parameter"), *function.iter(CORE + "return-value")]
    return any(kind.get("name") in ("Future", "Gio.Cancellable", "Gio.AsyncResult")
               for value in values for kind in value.iter(CORE + "type"))


def complete_comment(function: ET.Element) -> Iterator[str]:
    """Says so where cancellation has no bearing, and yields what else the comment lacks."""
    doc = function.find(CORE + "doc")
    if doc is None or doc.text is None:
        yield "has no comment"
        return

    text = " ".join(" ".join(part.text or "" for part in function.iter(CORE + "doc")).split())
    if function.get("version") is None:
        yield "has no Since tag"
    if not re.search(r"\bthread\b|from the hook", text):
        yield "does not say which threads may call it"
    if not re.search("cancel", text, re.IGNORECASE):
        if can_be_cancelled(function) or re.search(r"suspends a task|[Bb]locks\b", text):
            yield "does not say what cancellation does"
        doc.text += "\n\nCancellation does not affect this call."


def convert_page(text: str, functions: dict[str, str]) -> str:
    """The manual is written for a code browser: its links lead to Markdown and into the tree."""
    def link_function(match: re.Match[str]) -> str:
        return f"[{match[0]}]({functions[match[1]]})" if match[1] in functions else match[0]

    def convert_prose(prose: str) -> str:
        prose = re.sub(r"\[`?([^]`]+)`?\]\(\.\./[^)]*\)", r"`\1`", prose)
        prose = re.sub(r"\]\(([\w-]+)\.md\b", r"](\1.html", prose)
        prose = prose.replace("](images/", "](")
        return re.sub(r"(?<!\[)`(ferry_\w+)\(\)`", link_function, prose)

    parts = re.split(r"(^```.*?^```)", text, flags=re.MULTILINE | re.DOTALL)
    parts[::2] = map(convert_prose, parts[::2])
    title = text.partition("\n")[0].removeprefix("# ")
    return f"Title: {title}\n\n{''.join(parts)}"


def list_pages() -> list[Path]:
    """In the order of the README's table."""
    readme = README.read_text(encoding="utf-8") if README.exists() else ""
    pages = sorted(MANUAL.glob("*.md"), key=lambda page: (readme.rfind(f"doc/{page.name}"), page))
    return [HERE / "conventions.md", *pages]


def check_site(site: Path, functions: dict[str, str]) -> Iterator[str]:
    pages = {page.name: page.read_text(encoding="utf-8") for page in site.glob("*.html")}

    for name, page in functions.items():
        if name not in pages.get(page, ""):
            yield f"{name}() has no page"

    for page, html in sorted(pages.items()):
        for target, anchor in set(re.findall(r'(?:href|src)="([^":#]*)(?:#([^"]*))?"', html)):
            if target and target not in pages and not (site / target).exists():
                yield f"{page} links to {target}, which is missing"
            elif anchor and f'id="{anchor}"' not in pages[target or page]:
                yield f"{page} links to {target}#{anchor}, which is missing"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gi-docgen", required=True)
    parser.add_argument("--depfile", type=Path, required=True)
    parser.add_argument("--work-dir", type=Path, required=True)
    parser.add_argument("--fatal-warnings", action="store_true")
    for name in ("gir", "config", "site"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()

    work: Path = args.work_dir
    for directory in (work, args.site):
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir(parents=True)

    gir = ET.parse(args.gir)
    functions = {}
    faults = []
    for function, page_name in find_functions(gir.getroot()):
        name = function.attrib[C_IDENTIFIER]
        functions[name] = page_name
        faults += [f"{name}() {fault}" for fault in complete_comment(function)]
    gir.write(work / args.gir.name, encoding="utf-8")

    pages = list_pages()
    for page in pages:
        text = convert_page(page.read_text(encoding="utf-8"), functions)
        (work / page.name).write_text(text, encoding="utf-8")

    images = sorted(MANUAL.glob("images/*"))
    (work / "ferry.toml").write_text(
        args.config.read_text(encoding="utf-8")
        + f"content_files = {json.dumps([page.name for page in pages])}\n"
        + f"content_images = {json.dumps([image.name for image in images])}\n", encoding="utf-8")

    status = subprocess.call([
        args.gi_docgen, "generate", "--quiet", "--no-namespace-dir",
        *(["--fatal-warnings"] if args.fatal_warnings else []),
        f"--config={work / 'ferry.toml'}", f"--output-dir={args.site}",
        *(f"--content-dir={directory}" for directory in (work, HERE, MANUAL / "images")),
        work / args.gir.name,
    ])
    if status != 0:
        return status

    inputs = (str(path).replace(" ", "\\ ") for path in [*pages, *images, HERE / "urlmap.js"])
    args.depfile.write_text(f"{args.site}: {' '.join(inputs)}\n", encoding="utf-8")

    faults += check_site(args.site, functions)
    for fault in faults:
        print(f"warning: {fault}", file=sys.stderr)
    return 1 if faults and args.fatal_warnings else 0


if __name__ == "__main__":
    sys.exit(main())
