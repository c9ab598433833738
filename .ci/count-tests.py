# SPDX-License-Identifier: MIT
"""Counts the test cases in Meson's testlog.json. Meson itself counts only programs."""

import json
import re
import sys
from collections import Counter
from pathlib import Path


def count_cmocka(output: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    for case in output.split("[ RUN      ] ")[1:]:
        end = re.search(r"\[ +(OK|SKIPPED|FAILED) +\]", case)
        verdict = end[1] if end else "FAILED"
        counts[{"OK": "passed", "SKIPPED": "skipped", "FAILED": "failed"}[verdict]] += 1
    return counts


def count_unittest(output: str) -> Counter[str]:
    summary = re.search(r"^Ran (\d+) tests? in .*\n\n(?:OK|FAILED)(.*)", output, re.MULTILINE)
    if summary is None:
        return Counter()
    details = Counter({kind: int(n) for kind, n in re.findall(r"(\w+)=(\d+)", summary[2])})
    failed = details["failures"] + details["errors"]
    passed = max(0, int(summary[1]) - failed - details["skipped"])
    return Counter(passed=passed, failed=failed, skipped=details["skipped"])


def count_program(result: str, output: str) -> Counter[str]:
    """A program that lists no cases is one. So is a failure outside any case, such as a leak."""
    counts = count_cmocka(output) + count_unittest(output)
    if result not in ("OK", "SKIP", "EXPECTEDFAIL"):
        counts["failed"] = max(1, counts["failed"])
    return counts or Counter(["skipped" if result == "SKIP" else "passed"])


def main() -> int:
    total: Counter[str] = Counter()
    for line in Path(sys.argv[1]).read_bytes().splitlines():
        program = json.loads(line)
        output = program.get("stdout", "") + program.get("stderr", "")
        total += count_program(program["result"], output)
    print(f"{total['passed']} passed, {total['failed']} failed, {total['skipped']} skipped")
    return 1 if total["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
