"""Runs toolrack beside tuned peers and prints a Markdown table of figures, ratios and targets.

Each server is pinned to one core and the load to another. A figure is the median of interleaved
rounds, and every reply is checked. Only ratios within one run mean anything.
"""

import argparse
import os
import statistics
import subprocess
import sys
from contextlib import ExitStack, closing
from fnmatch import fnmatch
from pathlib import Path

from .cases import CASES, Case
from .chart import chart
from .lineup import (
    LABELS,
    NEEDS_EXAMPLE,
    ROOT,
    RUST_PEERS,
    SCRIPTS,
    build_peers,
    build_toolrack,
    lineup,
)
from .process import LOAD_CORE, Failure
from .report import Row, number, table

EXTRAS = ("toolbox", "files", "openapi", "scripts", "cli")
"""Benchmarks with a script of their own in bench/."""
SCRIPT_PEER_TIME = 2
"""Node and Python answer fewer requests in a round."""


def parse_options() -> argparse.Namespace:
    names = [case.name for case in CASES] + list(EXTRAS)
    peers = [name for name in LABELS if name != "toolrack"]
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    add = parser.add_argument
    add("--cases", help=f"names or globs, comma-separated, of: {', '.join(names)} (default: all)")
    add("--peers", help=f"`rust`, or a comma-separated choice of: {', '.join(peers)}")
    add("--duration", type=float, default=0.5, help="seconds a round (default: %(default)s)")
    add("--rounds", type=int, default=3, help="rounds a figure (default: %(default)s)")
    add("--binary", type=Path, help="a built toolrack, with examples/bench_tools beside it")
    add("--chart", type=Path, default=Path(os.environ["TARGET"], "bench.svg"), help="the SVG")
    options = parser.parse_args()

    def choose(choice: str, known: list[str]) -> list[str]:
        patterns = choice.split(",")
        for pattern in patterns:
            if not any(fnmatch(name, pattern) for name in known):
                parser.error(f"'{pattern}' matches none of: {', '.join(known)}")
        return [name for name in known if any(fnmatch(name, each) for each in patterns)]

    if options.duration <= 0 or options.rounds < 1:
        parser.error("--duration and --rounds must be above 0")
    # The extras have peers of their own, so a choice of peers leaves them out unless named.
    everything = names[: len(CASES)] if options.peers else names
    options.cases = choose(options.cases, names) if options.cases else everything
    options.peers = RUST_PEERS if options.peers == "rust" else choose(options.peers or "*", peers)
    return options


def measure(case: Case, peers: list[str], options: argparse.Namespace) -> Row:
    workload = case.workload()
    samples: dict[str, list[float]] = {name: [] for name in ("toolrack", *peers)}
    with ExitStack() as stack:
        servers = stack.enter_context(lineup(options.binary, case.setup, workload))
        meters = {}
        for name in samples:
            seconds = options.duration * (SCRIPT_PEER_TIME if name in SCRIPTS else 1)
            meter = case.meter(servers.server(name), workload, seconds)
            meters[name] = stack.enter_context(closing(meter))
        for _ in range(options.rounds):
            for name, meter in meters.items():
                try:
                    samples[name].append(next(meter))
                except (Failure, OSError) as error:
                    raise Failure(f"{name}: {error}") from error
    rounds = (f"{name} {'/'.join(map(number, values))}" for name, values in samples.items())
    print(f"{case.name}: {', '.join(rounds)}", file=sys.stderr)
    return Row(case, {name: statistics.median(values) for name, values in samples.items()})


def main() -> int:
    options = parse_options()
    plan = [
        (case, peers)
        for case in CASES
        if case.name in options.cases
        if (peers := [peer for peer in case.peers if peer in options.peers])
    ]
    needs_example = any(case.setup in NEEDS_EXAMPLE for case, _ in plan)
    options.binary = (options.binary or build_toolrack(needs_example)).resolve()
    build_peers([peer for _, peers in plan for peer in peers])

    rows, failed = [], False
    all_cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {LOAD_CORE})
    for case, peers in plan:
        try:
            rows.append(measure(case, peers, options))
        except (Failure, OSError) as error:
            print(f"{case.name} FAILED: {error}", file=sys.stderr)
            failed = True
    os.sched_setaffinity(0, all_cores)

    if rows:
        print(table(rows), flush=True)
        options.chart.parent.mkdir(parents=True, exist_ok=True)
        options.chart.write_text(chart(rows), encoding="utf-8")
        print(f"chart: {options.chart}", file=sys.stderr)
    for name in EXTRAS:
        if name in options.cases:
            print(flush=True)
            command = [sys.executable, f"bench/{name}.py", "--binary", str(options.binary)]
            failed |= subprocess.run(command, cwd=ROOT).returncode != 0
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
