# SPDX-License-Identifier: MIT
"""Turns benchmark results into Markdown tables and a chart."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from measure import Result

HTTP_CLIENTS = {"glib": "libsoup", "tokio": "reqwest", "tokio-current": "reqwest-current"}


@dataclass(frozen=True)
class Comparison:
    workload: str
    ferry: Result
    peers: dict[str, Result]

    @property
    def best(self) -> str:
        return min(self.peers, key=lambda name: self.peers[name].cost)

    def ratio(self, peer: str) -> float:
        return self.ferry.cost / self.peers[peer].cost

    def cpu_ratio(self, peer: str) -> float | None:
        ours, theirs = self.ferry.cpu, self.peers[peer].cpu
        return ours / theirs if ours and theirs else None

    def label(self, peer: str) -> str:
        return HTTP_CLIENTS.get(peer, peer) if self.workload.startswith("http") else peer


def amount(value: float, unit: str) -> str:
    if unit == "ns" and value >= 1000:
        value, unit = value / 1000, "us"
    digits = f"{value:,.0f}" if value >= 100 else f"{value:.1f}"
    return f"{digits} {unit.replace('us', 'µs')}"


def figure(result: Result) -> str:
    return amount(result.median, result.unit)


def figure_with_cpu(result: Result) -> str:
    return figure(result) + (f" ({amount(result.cpu, result.unit)})" if result.cpu else "")


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return f"### {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def comparison_table(title: str, comparisons: Sequence[Comparison]) -> str:
    def cpu(item: Comparison, peer: str) -> str:
        ratio = item.cpu_ratio(peer)
        return f" ({ratio:.2f})" if ratio else ""

    def row(item: Comparison) -> list[str]:
        best, *others = sorted(item.peers, key=lambda name: item.peers[name].cost)
        return [f"`{item.workload}`", figure_with_cpu(item.ferry),
                f"{item.label(best)} {figure_with_cpu(item.peers[best])}",
                f"**{item.ratio(best):.2f}**{cpu(item, best)}",
                ", ".join(f"{item.label(name)} {item.ratio(name):.2f}{cpu(item, name)}"
                          for name in others)]

    return table(title, ["Workload", "Ferry (CPU)", "Best peer (CPU)", "Ferry ÷ best (CPU)",
                         "Ferry ÷ the others (CPU)"], map(row, comparisons))


def chart(comparisons: Sequence[Comparison]) -> str:
    """Bars of Ferry's cost over the best peer's, on a logarithmic scale, as SVG."""
    middle, doubling, top, step = 440, 52, 72, 24
    bottom = top + step * len(comparisons)

    def x_of(ratio: float) -> int:
        return round(middle + doubling * math.log2(ratio))

    def text(x: int, y: int, anchor: str, words: str, fill: str = "#241f31") -> str:
        return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{fill}">{words}</text>'

    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="760" height="{bottom + 16}" '
             'font-family="sans-serif" font-size="13">',
             '<rect width="100%" height="100%" fill="white"/>',
             text(380, 26, "middle", "Ferry’s cost ÷ the best peer’s: to the left is better")]
    for power in range(-4, 6):
        x = x_of(2.0 ** power)
        parts += [f'<path d="M{x} {top - 6}V{bottom}" stroke="#{"ddd" if power else "555"}"/>',
                  text(x, top - 12, "middle", f"{1 << power}" if power >= 0 else f"1/{1 << -power}",
                       "#5e5c64")]

    for index, item in enumerate(comparisons):
        ratio, y = item.ratio(item.best), top + step * index
        x, wins = x_of(ratio), ratio <= 1
        parts += [text(12, y + 15, "start", item.workload),
                  f'<rect x="{min(x, middle)}" y="{y + 3}" width="{abs(x - middle)}" height="16" '
                  f'fill="{"#1c71d8" if wins else "#e66100"}"/>',
                  text(middle + (6 if wins else -6), y + 15, "start" if wins else "end",
                       f"{ratio:.2f} × {item.label(item.best)}")]

    return "\n".join([*parts, "</svg>\n"])
