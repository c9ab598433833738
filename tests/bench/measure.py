# SPDX-License-Identifier: MIT
"""Runs benchmark programs in turn against an nginx on loopback, and takes medians."""

import os
import re
import resource
import statistics
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path

from server import Failure, Server

EXIT_UNSUPPORTED = 77
TIMEOUT_S = 120
BUSY_CORES = 0.15  # a sample is disturbed when other processes used more
TICK_S = 1 / os.sysconf("SC_CLK_TCK")

UNITS = {
    "bridge": "ns", "blocking_rt": "ns", "block_on": "ns",
    "spawn": "ns", "yield": "ns", "pingpong": "ns", "mpsc": "ns",
    "blocking_batch": "ns", "to_main": "ns", "timers": "ns",
    "http_serial": "us", "http_64": "us", "http_bridge": "us",
    "http_stream": "MB/s", "http_stream_rss": "MB", "idle_mem": "B",
    "https_first": "ms", "https_clients": "ms", "https_clients_mem": "KiB",
    "https_hook": "us", "h2_64": "us",
    "flood_deliver": "ms", "flood_each": "ms", "flood_local": "ms",
    "shutdowns": "ns", "nesting": "ns",
    "latency_idle": "us", "latency_busy": "us", "rest_mem": "MB",
}
MEMORY_UNITS = ("B", "KiB", "MB")
OVER_TLS = [name for name in UNITS if name.startswith(("https_", "h2_"))]

# A sample of these is one operation, so they take several times as many.
RUN_FACTORS = {"https_first": 3}


@dataclass(frozen=True)
class Entrant:
    program: Path
    arguments: tuple[str, ...] = ()  # after the workload's name
    libraries: Path | None = None  # a folder whose libraries replace the program's own


@dataclass(frozen=True)
class Conditions:
    server: Server
    runs: int
    one_core: bool = False
    gap_us: int = 0


@dataclass(frozen=True)
class Sample:
    value: float
    cpu: float | None  # of the whole process for each operation, in the same unit
    other_cores: float


@dataclass
class Result:
    unit: str
    samples: list[Sample] = field(default_factory=list)

    @property
    def median(self) -> float:
        return statistics.median(sample.value for sample in self.samples)

    @property
    def cost(self) -> float:
        return 1 / self.median if self.unit == "MB/s" else self.median

    @property
    def cpu(self) -> float | None:
        times = [sample.cpu for sample in self.samples if sample.cpu is not None]
        return statistics.median(times) if times else None

    @property
    def n_disturbed(self) -> int:
        return sum(sample.other_cores > BUSY_CORES for sample in self.samples)


def read_clocks(server: Server) -> tuple[float, float, float]:
    """Seconds so far of wall time, our children's CPU, and CPU that nginx used or nobody did."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    ticks = (Path(f"/proc/{server.pid}/stat").read_text().split()[13:15]
             + Path("/proc/stat").read_text().split()[4:6])
    return (time.monotonic(), children.ru_utime + children.ru_stime,
            sum(map(int, ticks)) * TICK_S)


def take_sample(entrant: Entrant, workload: str, conditions: Conditions) -> Sample | None:
    """Runs a program once. Returns None if it does not have the workload."""
    argv = [str(entrant.program), workload, *entrant.arguments]
    if conditions.one_core:
        argv = ["taskset", "-c", str(min(os.sched_getaffinity(0))), *argv]
    if workload in OVER_TLS:
        argv = conditions.server.trusted_by(argv)
    env = conditions.server.environment() | {"BENCH_GAP_US": str(conditions.gap_us)}
    if entrant.libraries:
        env["LD_LIBRARY_PATH"] = str(entrant.libraries)

    before = read_clocks(conditions.server)
    try:
        done = subprocess.run(argv, env=env, capture_output=True, text=True, errors="replace",
                              timeout=TIMEOUT_S)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Failure(str(error)) from None
    wall, cpu, harmless = (b - a for a, b in zip(before, read_clocks(conditions.server)))

    if done.returncode == EXIT_UNSUPPORTED:
        return None
    figures = re.fullmatch(rf"{workload} (\S+) {UNITS[workload]}(?:, CPU (\S+))?\n", done.stdout)
    if done.returncode != 0 or not figures:
        raise Failure(f"{' '.join(argv)} exited with {done.returncode}: "
                      f"{done.stdout}{done.stderr}".strip())
    # The kernel rounds idle time and nginx's to ticks, which would look like work in a short run.
    others = (os.cpu_count() or 1) * wall - cpu - harmless - 2 * TICK_S
    return Sample(float(figures[1]), float(figures[2]) if figures[2] else None, others / wall)


def take_quiet_sample(entrant: Entrant, workload: str, conditions: Conditions) -> Sample | None:
    first = take_sample(entrant, workload, conditions)
    if first is None or first.other_cores <= BUSY_CORES or UNITS[workload] in MEMORY_UNITS:
        return first
    second = take_sample(entrant, workload, conditions)
    return second if second and second.other_cores < first.other_cores else first


def measure(workload: str, entrants: dict[str, Entrant],
            conditions: Conditions) -> dict[str, Result]:
    """The results of the entrants that have the workload."""
    results = {name: Result(UNITS[workload]) for name in entrants}
    for _ in range(conditions.runs * RUN_FACTORS.get(workload, 1)):
        for name in list(results):
            sample = take_quiet_sample(entrants[name], workload, conditions)
            if sample:
                results[name].samples.append(sample)
            else:
                del results[name]
    return results
