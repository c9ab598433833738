# SPDX-License-Identifier: MIT
"""The benchmarks' nginx on loopback, and what a program needs to reach and trust it."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

SYSTEM_STORE = "/etc/ssl/certs"
TRUST_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE")

# nginx would end a connection after 1,000 requests, and so add handshakes to every workload.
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
    server {{
        listen 127.0.0.1:{tls_port} ssl http2;
        ssl_protocols TLSv1.2 TLSv1.3;
        ssl_certificate server.pem;
        ssl_certificate_key server.key;
        location = /small {{ return 200 "{small}"; }}
        location = /counted {{
            add_header Request-Number $connection_requests;
            return 200 "{small}";
        }}
    }}
}}
"""


class Failure(Exception):
    pass


@dataclass(frozen=True)
class Server:
    port: int
    tls_port: int
    pid: int
    store: Path  # a copy of the system's authorities, and the server's

    def environment(self) -> dict[str, str]:
        """Ours with the ports, and with no proxy or authorities but the defaults."""
        env = {key: value for key, value in os.environ.items()
               if not key.lower().endswith("_proxy") and key not in TRUST_VARIABLES}
        return env | {"BENCH_PORT": str(self.port), "BENCH_TLS_PORT": str(self.tls_port)}

    def trusted_by(self, argv: list[str]) -> list[str]:
        """A command that runs argv in a mount namespace where the store is the system's."""
        # In a user namespace, root would lose the right to profile the kernel.
        user = ["--map-root-user"] if os.geteuid() != 0 else []
        return ["unshare", *user, "--mount", "--propagation", "private", "sh", "-c",
                f'mount --bind "$0" {SYSTEM_STORE} && exec "$@"', str(self.store), *argv]


def make_certificates(root: Path) -> Path:
    """Makes the server's certificate and its authority. Returns the store with that authority."""
    def openssl(arguments: str) -> str:
        return subprocess.run(["openssl", *arguments.split()], cwd=root, check=True,
                              capture_output=True, text=True).stdout.strip()

    new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    openssl(f"{new} -subj /CN=authority -keyout authority.key -out authority.pem")
    openssl(f"{new} -subj /CN=server -keyout server.key -out server.pem "
            "-CA authority.pem -CAkey authority.key "
            "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE")

    store, authority = root / "certs", (root / "authority.pem").read_bytes()
    shutil.copytree(SYSTEM_STORE, store, symlinks=True)
    # The bundle may be a link to the system's, which a write would follow.
    bundle = store / "ca-certificates.crt"
    bundle.unlink()
    bundle.write_bytes(Path(SYSTEM_STORE, bundle.name).read_bytes() + authority)
    with open(store / "ferry-bench.pem", "xb") as file:
        file.write(authority)
    (store / f"{openssl('x509 -hash -noout -in authority.pem')}.0").symlink_to("ferry-bench.pem")
    return store


@contextlib.contextmanager
def nginx() -> Iterator[Server]:
    program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if not program:
        raise Failure("the benchmarks need nginx")
    with socket.create_server(("127.0.0.1", 0)) as plain, \
            socket.create_server(("127.0.0.1", 0)) as secure:
        port, tls_port = plain.getsockname()[1], secure.getsockname()[1]

    with tempfile.TemporaryDirectory(prefix="ferry-bench-") as root:
        for name, size in ("large", 1 << 30), ("larger", 10 << 30):
            with open(Path(root, name), "wb") as sparse:
                sparse.truncate(size)
        try:
            store = make_certificates(Path(root))
        except (OSError, subprocess.CalledProcessError) as error:
            raise Failure(f"the benchmarks need openssl and ca-certificates: {error}") from None
        Path(root, "nginx.conf").write_text(
            NGINX_CONF.format(port=port, tls_port=tls_port, small="x" * 1024))
        server = subprocess.Popen([program, "-p", root, "-c", "nginx.conf", "-e", "stderr"],
                                  cwd=root)
        try:
            # The pid file appears once the port is bound.
            while not Path(root, "nginx.pid").exists():
                if server.poll() is not None:
                    raise Failure("nginx did not start")
                time.sleep(0.05)
            yield Server(port, tls_port, server.pid, store)
        finally:
            server.terminate()
            server.wait()
