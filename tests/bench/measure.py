# SPDX-License-Identifier: MIT
"""Runs benchmark programs in turn against an nginx on loopback, and takes medians."""

import contextlib
import os
import resource
import shutil
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

EXIT_UNSUPPORTED = 77
TIMEOUT_S = 120
BUSY_CORES = 0.15  # a sample is disturbed when other processes used more

UNITS = {
    "bridge": "ns", "blocking_rt": "ns", "block_on": "ns",
    "spawn": "ns", "yield": "ns", "pingpong": "ns", "mpsc": "ns",
    "blocking_batch": "ns", "to_main": "ns", "timers": "ns",
    "http_serial": "us", "http_64": "us", "http_bridge": "us",
    "http_stream": "MB/s", "http_stream_rss": "MB", "idle_mem": "B",
    "flood_deliver": "ms", "flood_each": "ms", "flood_local": "ms",
    "shutdowns": "ns", "nesting": "ns",
    "latency_idle": "us", "latency_busy": "us", "rest_mem": "MB",
}

NGINX_CONF = """
daemon off;
master_process off;
pid nginx.pid;
events {{ worker_connections 1024; }}
http {{
    access_log off;
    sendfile on;
    keepalive_requests 1000000000;
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
    uwsgi_temp_path tmp; scgi_temp_path tmp;
    server {{
        listen 127.0.0.1:{port};
        location = /small {{ return 200 "{small}"; }}
        location /cached/ {{ expires 1d; add_header Stamp $msec; return 200 "{small}"; }}
        location /large {{ root .; }}
    }}
}}
"""


class Failure(Exception):
    pass


@dataclass(frozen=True)
class Server:
    port: int
    pid: int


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
    cores: float
    other_cores: float


@dataclass
class Result:
    unit: str
    gap_ns: int
    samples: list[Sample] = field(default_factory=list)

    @property
    def median(self) -> float:
        return statistics.median(sample.value for sample in self.samples)

    @property
    def cost(self) -> float:
        return 1 / self.median if self.unit == "MB/s" else self.median

    @property
    def cpu(self) -> float:
        """CPU time of the whole process for each operation, in the unit of a timed workload."""
        return statistics.median((sample.value + self.gap_ns) * sample.cores
                                 for sample in self.samples)

    @property
    def n_disturbed(self) -> int:
        return sum(sample.other_cores > BUSY_CORES for sample in self.samples)


@contextlib.contextmanager
def nginx() -> Iterator[Server]:
    program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if not program:
        raise Failure("the benchmarks need nginx")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]

    with tempfile.TemporaryDirectory(prefix="ferry-bench-") as root:
        for name, size in ("large", 1 << 30), ("larger", 10 << 30):
            with open(Path(root, name), "wb") as sparse:
                sparse.truncate(size)
        Path(root, "nginx.conf").write_text(NGINX_CONF.format(port=port, small="x" * 1024))
        server = subprocess.Popen([program, "-p", root, "-c", "nginx.conf", "-e", "stderr"],
                                  cwd=root)
        try:
            # The pid file appears once the port is bound.
            while not Path(root, "nginx.pid").exists():
                if server.poll() is not None:
                    raise Failure("nginx did not start")
                time.sleep(0.05)
            yield Server(port, server.pid)
        finally:
            server.terminate()
            server.wait()


def read_clocks(server: Server) -> tuple[float, float, float]:
    """Seconds so far of wall time, our children's CPU, and CPU that nginx used or nobody did."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    ticks = (Path(f"/proc/{server.pid}/stat").read_text().split()[13:15]
             + Path("/proc/stat").read_text().split()[4:6])
    return (time.monotonic(), children.ru_utime + children.ru_stime,
            sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"))


def take_sample(entrant: Entrant, workload: str, conditions: Conditions) -> Sample | None:
    """Runs a program once. Returns None if it does not have the workload."""
    argv = [str(entrant.program), workload, *entrant.arguments]
    if conditions.one_core:
        argv = ["taskset", "-c", str(min(os.sched_getaffinity(0))), *argv]
    env = {key: value for key, value in os.environ.items() if not key.lower().endswith("_proxy")}
    env |= {"BENCH_PORT": str(conditions.server.port), "BENCH_GAP_US": str(conditions.gap_us)}
    if entrant.libraries:
        env["LD_LIBRARY_PATH"] = str(entrant.libraries)

    try:
        # Between sparse calls the CPU that loads the program would outweigh theirs.
        idle = read_clocks(conditions.server)
        if conditions.gap_us:
            subprocess.run([entrant.program, "none"], env=env, capture_output=True)
        before = read_clocks(conditions.server)
        done = subprocess.run(argv, env=env, capture_output=True, text=True, errors="replace",
                              timeout=TIMEOUT_S)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Failure(str(error)) from None
    wall, cpu, harmless = (b - a for a, b in zip(before, read_clocks(conditions.server)))

    if done.returncode == EXIT_UNSUPPORTED:
        return None
    words = done.stdout.split()
    if done.returncode != 0 or words[::2] != [workload, UNITS[workload]]:
        raise Failure(f"{' '.join(argv)} exited with {done.returncode}: "
                      f"{done.stdout}{done.stderr}".strip())
    return Sample(float(words[1]), (cpu - (before[1] - idle[1])) / wall,
                  (os.cpu_count() or 1) - (cpu + harmless) / wall)


def take_quiet_sample(entrant: Entrant, workload: str, conditions: Conditions) -> Sample | None:
    first = take_sample(entrant, workload, conditions)
    if first is None or first.other_cores <= BUSY_CORES or UNITS[workload] in ("B", "MB"):
        return first
    second = take_sample(entrant, workload, conditions)
    return second if second and second.other_cores < first.other_cores else first


def measure(workload: str, entrants: dict[str, Entrant],
            conditions: Conditions) -> dict[str, Result]:
    """The results of the entrants that have the workload."""
    results = {name: Result(UNITS[workload], conditions.gap_us * 1000) for name in entrants}
    for _ in range(conditions.runs):
        for name in list(results):
            sample = take_quiet_sample(entrants[name], workload, conditions)
            if sample:
                results[name].samples.append(sample)
            else:
                del results[name]
    return results
