"""What is measured, against whom, and the target for each."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from fractions import Fraction
from functools import partial

from . import meters, workloads
from .workloads import HANDSHAKE, MODERN, Workload, greetings

MANY_TOOLS = 500
STDIO_DEPTH = 1000
SDKS = ("rmcp", "typescript", "fastmcp")
MCP_PEERS = ("rmcp", "litemcp", "typescript", "fastmcp")


class Setup(Enum):
    """How the servers of a case are started."""

    PLAIN = auto()
    STDIO = auto()
    ECHOING = auto()
    AWAITING = auto()
    STREAMING = auto()
    MANY_TOOLS = auto()
    WRAPPING = auto()
    LOGGING = auto()


@dataclass(frozen=True)
class Case:
    name: str
    title: str
    workload: Callable[[], Workload]
    peers: tuple[str, ...]
    targets: dict[str, str]
    """By peer, the most that toolrack may take of its figure."""
    setup: Setup = Setup.PLAIN
    meter: meters.Meter = meters.under_load("cpu")  # noqa: RUF009 (a function: nothing to share)
    unit: str = "µs CPU"

    def target(self, peer: str) -> Fraction:
        return Fraction(self.targets[peer])


def large_call(label: str, size: int, alphabet: str) -> Case:
    # A request still in flight at the end is paid for but not counted: keep them few.
    slow_peers, connections = (("typescript", "fastmcp"), 4) if size < 500_000 else ((), 2)
    return Case(
        f"{label}-{alphabet}".replace(" ", "").lower(),
        f"{label} call, {alphabet}",
        partial(workloads.echoes, size, alphabet),
        ("rmcp", "litemcp", *slow_peers),
        {"rmcp": "1/2"},
        Setup.ECHOING,
        meters.under_load("cpu", connections),
    )


small_call = partial(greetings, MODERN)
below_every_peer = dict.fromkeys(MCP_PEERS, "1")

CASES = [
    Case(
        "call-2026",
        f"small `tools/call`, {MODERN}",
        small_call,
        ("floor", *MCP_PEERS),
        {"rmcp": "1/3", "litemcp": "2/3", "floor": "1.25"},
    ),
    Case(
        "call-2025",
        f"small `tools/call`, {HANDSHAKE}",
        partial(greetings, HANDSHAKE),
        ("floor", *SDKS),
        {"rmcp": "1/3", "floor": "1.25"},
    ),
    Case(
        "call-session",
        f"small `tools/call`, {HANDSHAKE}, in a session",
        partial(greetings, HANDSHAKE),
        ("rmcp",),
        {"rmcp": "1/3"},
        meter=meters.under_load("cpu", shakes_hands=True),
    ),
    Case(
        "invoke",
        "`POST /invoke/greeter`",
        workloads.invocations,
        ("floor", "express"),
        {"floor": "1.2"},
    ),
    Case("menu", "`GET /mcp`", workloads.menus, ("floor",), {"floor": "1.2"}),
    *(
        large_call(label, size, alphabet)
        for label, size in (("100 KB", 100_000), ("1 MB", 1_000_000))
        for alphabet in workloads.ALPHABETS
    ),
    Case(
        "list",
        f"`tools/list`, {MANY_TOOLS} tools",
        partial(workloads.listings, MANY_TOOLS),
        ("floor", "rmcp", "typescript"),
        {"rmcp": "1/5"},
        Setup.MANY_TOOLS,
        meters.under_load("cpu", 8),
    ),
    *(
        Case(
            f"stdio-{revision[:4]}",
            f"pipelined stdio, {revision}",
            partial(greetings, revision, count=STDIO_DEPTH),
            ("rmcp", "typescript"),
            {"rmcp": "1/8"},
            Setup.STDIO,
            meters.over_stdio,
        )
        for revision in (MODERN, HANDSHAKE)
    ),
    Case("refused", "a refused input", workloads.refusals, SDKS, {"rmcp": "1/2"}),
    Case(
        "await",
        "a call that awaits",
        partial(greetings, MODERN, "greetLater"),
        SDKS,
        {"rmcp": "1/2"},
        Setup.AWAITING,
    ),
    Case(
        "progress",
        "a call with 3 progress steps",
        partial(greetings, MODERN, "greetInSteps", progress=3),
        SDKS,
        {"rmcp": "1/2"},
        Setup.STREAMING,
    ),
    Case(
        "wrapped",
        "a wrapped API call",
        workloads.wrapped_calls,
        ("fastmcp",),
        {"fastmcp": "1/10"},
        Setup.WRAPPING,
    ),
    Case(
        "logging",
        "default logging and a bearer token",
        lambda: workloads.with_token(small_call()),
        ("quiet",),
        {"quiet": "1.3"},
        Setup.LOGGING,
    ),
    Case(
        "p99-busy",
        "p99 latency, 32 busy connections",
        small_call,
        MCP_PEERS,
        below_every_peer,
        meter=meters.under_load("p99"),
        unit="µs",
    ),
    Case(
        "p99-paced",
        f"p99 latency, {meters.PACED_RATE} calls a second",
        small_call,
        MCP_PEERS,
        below_every_peer,
        meter=meters.paced_p99,
        unit="µs",
    ),
    Case(
        "start",
        "start to first answer",
        small_call,
        MCP_PEERS,
        {"rmcp": "2"},
        meter=meters.start_up,
        unit="ms",
    ),
    Case(
        "memory",
        "idle memory",
        small_call,
        MCP_PEERS,
        {"rmcp": "1.5"},
        meter=meters.idle_memory,
        unit="MB",
    ),
]
