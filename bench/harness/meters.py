"""Ways to measure a server. Each starts it, checks it, warms it, then yields a figure a round."""

import json
import os
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from socket import MSG_PEEK
from typing import IO

from .process import Failure, Reply, Server, ask, verify
from .workloads import HANDSHAKE, Workload, handshake, initialization

Samples = Generator[float, None, None]
Meter = Callable[[Server, Workload, float], Samples]
"""Takes the server, what to send it, and the seconds that one round may last."""

PACED_RATE = 300
"""Requests a second: few enough for the slowest peer."""


def checked_reply_size(server: Server, workload: Workload) -> float:
    """Sends each request once and checks the whole answer. Returns the mean size."""
    sizes = []
    with server.connect() as connection:
        for exchange in workload.exchanges:
            reply = ask(connection, exchange.http(server.port))
            if not server.constant:
                verify(exchange, reply)
            sizes.append(reply.size)
    return statistics.mean(sizes)


def run_wrk(server: Server, connections: int, seconds: float, *script: str) -> dict[str, float]:
    command = ["wrk", "-t1", f"-c{connections}", f"-d{int(seconds) + 10}", "--timeout=60"]
    command += ["-s", str(Path(__file__).with_name("load.lua"))]
    command += [f"http://127.0.0.1:{server.port}", "--", *script]
    cpu_before = server.cpu_seconds()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as wrk:
        # wrk counts whole seconds only, but ends in good order on an interrupt.
        assert wrk.stdout is not None
        while server.cpu_seconds() - cpu_before < 0.002 and wrk.poll() is None:
            time.sleep(0.01)
        time.sleep(seconds)
        wrk.send_signal(signal.SIGINT)
        output = wrk.stdout.read()
        cpu = server.cpu_seconds() - cpu_before
    totals: dict[str, float] = json.loads(output.splitlines()[-1])
    if totals["failed"] or not totals["requests"]:
        raise Failure(f"failed under load: {totals}")
    server.settle()
    return totals | {"cpu": cpu * 1e6 / totals["requests"]}


def in_session(server: Server, workload: Workload) -> Workload:
    """Shakes hands, and adds the session id to each request if the server gives one."""
    opening = initialization()
    with server.connect() as connection:
        reply = ask(connection, opening.http(server.port))
    verify(opening, reply)
    session = {"Mcp-Session-Id": reply.session} if reply.session else {}
    exchanges = [replace(each, headers=each.headers | session) for each in workload.exchanges]
    return replace(workload, exchanges=exchanges)


def under_load(figure: str, connections: int = 32, shakes_hands: bool = False) -> Meter:
    """`cpu` per request or `p99` latency, in microseconds, with every connection kept busy."""

    def meter(server: Server, workload: Workload, seconds: float) -> Samples:
        with server, tempfile.NamedTemporaryFile() as requests:
            if shakes_hands:
                workload = in_session(server, workload)
            size = checked_reply_size(server, workload)
            requests.write(b"\0".join(each.http(server.port) for each in workload.exchanges))
            requests.flush()
            # The warm-up looks into every reply. A timed round checks statuses and the byte
            # count instead, so that the load generator keeps ahead of the fastest server.
            run_wrk(server, connections, server.warm_up, requests.name, workload.marker)
            while True:
                totals = run_wrk(server, connections, seconds, requests.name)
                slack = 0.05 + connections / totals["requests"]
                if abs(totals["bytes"] / totals["requests"] / size - 1) > slack:
                    raise Failure(f"replies of {size:.0f} bytes changed under load: {totals}")
                yield totals[figure]

    return meter


def paced_p99(server: Server, workload: Workload, seconds: float) -> Samples:
    """Microseconds to the first byte of the answer, at the same rate for every server."""
    with server:
        requests = [exchange.http(server.port) for exchange in workload.exchanges]
        warm_until = time.monotonic() + server.warm_up
        while time.monotonic() < warm_until:
            checked_reply_size(server, workload)
        while True:
            latencies = []
            with server.connect() as connection:
                began = time.perf_counter()
                for number in range(max(200, int(seconds * PACED_RATE))):
                    time.sleep(max(0, began + number / PACED_RATE - time.perf_counter()))
                    sent = time.perf_counter()
                    connection.sendall(requests[number % len(requests)])
                    connection.recv(1, MSG_PEEK)
                    latencies.append((time.perf_counter() - sent) * 1e6)
                    if workload.marker.encode() not in ask(connection, b"").body:
                        raise Failure("wrong answer at a steady rate")
            yield statistics.quantiles(latencies, n=100)[98]


def pipeline(server: Server, lines: bytes, replies: int) -> bytes:
    """Writes `lines` while reading, until `replies` lines have come back."""
    stdin, stdout = server.process.stdin, server.process.stdout
    assert stdin is not None and stdout is not None

    def write(pipe: IO[bytes]) -> None:
        pipe.write(lines)
        pipe.flush()

    chunks = []
    with ThreadPoolExecutor(1) as writer:
        writer.submit(write, stdin)
        while replies > 0:
            chunks.append(os.read(stdout.fileno(), 1 << 20))
            if not chunks[-1]:
                raise Failure("closed its output")
            replies -= chunks[-1].count(b"\n")
    return b"".join(chunks)


def over_stdio(server: Server, workload: Workload, seconds: float) -> Samples:
    """CPU microseconds per request, with all of the workload's requests in flight at once."""
    exchanges = workload.exchanges
    lines = b"".join(exchange.body + b"\n" for exchange in exchanges)

    def timed(seconds: float) -> float:
        count, cpu_before, deadline = 0, server.cpu_seconds(), time.monotonic() + seconds
        while time.monotonic() < deadline:
            output = pipeline(server, lines, len(exchanges))
            if sum(workload.marker.encode() in line for line in output.split(b"\n")) < len(
                exchanges
            ):
                raise Failure(f"wrong answers under load: {output[:500]!r}")
            count += len(exchanges)
        return (server.cpu_seconds() - cpu_before) * 1e6 / count

    with server:
        if exchanges[0].headers["MCP-Protocol-Version"] == HANDSHAKE:
            pipeline(server, handshake(), 1)
        for exchange in exchanges[:64]:
            verify(exchange, Reply(pipeline(server, exchange.body + b"\n", 1), 0))
        timed(server.warm_up)
        while True:
            yield timed(seconds)


def first_answer(server: Server, workload: Workload) -> None:
    exchange = workload.exchanges[0]
    with server.connect() as connection:
        verify(exchange, ask(connection, exchange.http(server.port)))


def start_up(server: Server, workload: Workload, seconds: float) -> Samples:
    """Milliseconds from exec to the first answer; the median of as many starts as fit a round."""
    while True:
        times: list[float] = []
        while sum(times) < min(seconds, 0.15):
            with server:
                began = time.perf_counter()
                first_answer(server, workload)
                times.append(time.perf_counter() - began)
        yield statistics.median(times) * 1e3


def idle_memory(server: Server, workload: Workload, _: float) -> Samples:
    """Resident megabytes after one call."""
    with server:
        first_answer(server, workload)
        while True:
            server.settle()
            yield server.resident_megabytes()
