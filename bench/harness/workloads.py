"""The requests that each case sends, and what the answer to each must be."""

import json
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

MODERN = "2026-07-28"
HANDSHAKE = "2025-11-25"
TOKEN = "benchmark-bearer-token-0123456789abcdef"
VARIANTS = 64
CLIENT = {"name": "bench", "version": "1.0.0"}
NAMES = ["World", "Ada", "Grace Hopper", "Zoë", "José María", "李雷", 'Al "Ace" Roe', "Bo 🦀"]
ORDER = {
    "id": "ord_1a2b3c",
    "status": "shipped",
    "lines": [{"sku": f"SKU-{n}", "title": f"Article {n}", "cents": n * 199} for n in range(8)],
}
ALPHABETS = {
    "ASCII": [*"eeettaaooiinnsshhrdlcumwfgypbvk      ,.TA"],
    "non-ASCII": [*"eatnos  éüñßждяλ日本語한🦀", "e\u0301", "🇯🇵", "👨\u200d👩\u200d👧"],
    "escape-heavy": [*'eatnosir  {}:=""\\\n\t'],
}

Json = dict[str, Any]
Check = Callable[[list[Json]], bool]
"""Judges the messages of one reply: any notifications, then the response."""


@dataclass(frozen=True)
class Exchange:
    body: bytes
    check: Check
    headers: dict[str, str] = field(default_factory=dict)
    line: str = "POST /mcp"

    def http(self, port: int) -> bytes:
        headers = {"Host": f"127.0.0.1:{port}", **self.headers}
        if self.body:
            headers |= {"Content-Type": "application/json", "Content-Length": str(len(self.body))}
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        return f"{self.line} HTTP/1.1\r\n{head}\r\n".encode() + self.body


@dataclass(frozen=True)
class Workload:
    exchanges: list[Exchange]
    marker: str
    """A text in every right answer, cheap enough to look for under load."""


dice = random.Random(1)


def shuffled(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: shuffled(value[key]) for key in dice.sample(list(value), len(value))}


def encode(value: Json) -> bytes:
    return json.dumps(shuffled(value), ensure_ascii=False, separators=(",", ":")).encode()


def rpc(
    revision: str, method: str, params: Json, check: Callable[[Json], bool], progress: int = 0
) -> Exchange:
    number = dice.randrange(10**9)
    request_id = dice.choice([number, f"request-{number}"])
    headers = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": revision}
    meta: Json = {"progressToken": number} if progress else {}
    if revision == MODERN:
        headers["Mcp-Method"] = method
        if "name" in params:
            headers["Mcp-Name"] = params["name"]
        meta |= {
            "io.modelcontextprotocol/protocolVersion": revision,
            "io.modelcontextprotocol/clientInfo": CLIENT,
            "io.modelcontextprotocol/clientCapabilities": {},
        }

    def check_all(messages: list[Json]) -> bool:
        *notifications, response = messages
        steps = [message["params"]["progress"] for message in notifications]
        expected = list(range(1, progress + 1))
        return steps == expected and response["id"] == request_id and check(response["result"])

    params = params | {"_meta": meta} if meta else params
    request = {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}
    return Exchange(encode(request), check_all, headers)


def answers(expected: Json) -> Callable[[Json], bool]:
    """Both halves of the result are there and right, so that no server does less work."""
    return lambda result: bool(
        result["structuredContent"] == expected == json.loads(result["content"][0]["text"])
    )


def names(count: int = VARIANTS) -> Iterator[str]:
    return (f"{NAMES[n % len(NAMES)]} {dice.randrange(1000)}" for n in range(count))


def greetings(
    revision: str, tool: str = "greeter", progress: int = 0, count: int = VARIANTS
) -> Workload:
    def call(name: str) -> Exchange:
        params = {"name": tool, "arguments": {"name": name}}
        check = answers({"message": f"Hello, {name}!"})
        return rpc(revision, "tools/call", params, check, progress)

    return Workload([call(name) for name in names(count)], "Hello, ")


def with_token(workload: Workload) -> Workload:
    for exchange in workload.exchanges:
        exchange.headers["Authorization"] = f"Bearer {TOKEN}"
    return workload


def refusals() -> Workload:
    def refused(result: Json) -> bool:
        return result["isError"] is True and "name" in result["content"][0]["text"]

    params = {"name": "greeter", "arguments": {"name": ""}}
    calls = [rpc(MODERN, "tools/call", params, refused) for _ in range(VARIANTS)]
    return Workload(calls, '"isError":true')


def invocations() -> Workload:
    def invoke(name: str) -> Exchange:
        expected = [{"message": f"Hello, {name}!"}]
        return Exchange(encode({"name": name}), expected.__eq__, line="POST /invoke/greeter")

    return Workload([invoke(name) for name in names()], "Hello, ")


def menus() -> Workload:
    def has_greeter(messages: list[Json]) -> bool:
        return any(tool["name"] == "greeter" for tool in messages[0]["tools"])

    return Workload([Exchange(b"", has_greeter, line="GET /mcp")], "greeter")


def echoes(size: int, alphabet: str) -> Workload:
    """Texts that take about `size` bytes of the request."""
    letters = ALPHABETS[alphabet]
    bytes_per_letter = len(encode({"": "".join(letters) * 100})) / (len(letters) * 100)

    def call() -> Exchange:
        text = "".join(dice.choices(letters, k=int(size / bytes_per_letter)))
        params = {"name": "echo", "arguments": {"text": text}}
        return rpc(MODERN, "tools/call", params, answers({"text": text}))

    # An error has a "text" too, but no structured content.
    return Workload([call() for _ in range(3)], "structuredContent")


def filler_tools(count: int) -> list[Json]:
    def tool(number: int) -> Json:
        properties = {
            "query": {"type": "string", "description": f"What to find in ledger {number}."},
            "limit": {"type": "integer", "minimum": 1, "maximum": 100 + number},
        }
        return {
            "name": f"search_ledger_{number:03}",
            "description": f"Searches ledger {number} and returns the matching entries.",
            "inputSchema": {"type": "object", "properties": properties, "required": ["query"]},
        }

    return [tool(number) for number in range(count)]


def listings(count: int) -> Workload:
    expected = {tool["name"] for tool in filler_tools(count)}

    def complete(result: Json) -> bool:
        return expected <= {tool["name"] for tool in result["tools"]}

    return Workload([rpc(MODERN, "tools/list", {}, complete) for _ in range(8)], max(expected))


def wrapped_calls() -> Workload:
    def call(number: int) -> Exchange:
        arguments = {"id": f"ord_{dice.randrange(16**6):06x}", "lines": number + 1}
        params = {"name": "getOrder", "arguments": arguments}
        return rpc(MODERN, "tools/call", params, relays_order)

    def relays_order(result: Json) -> bool:
        # toolrack puts the status beside the body.
        return json.loads(result["content"][0]["text"]) in (ORDER, {"status": 200, "body": ORDER})

    return Workload([call(number) for number in range(VARIANTS)], "SKU-7")


def initialization() -> Exchange:
    params = {"protocolVersion": HANDSHAKE, "capabilities": {}, "clientInfo": CLIENT}
    return rpc(
        HANDSHAKE, "initialize", params, lambda result: result["protocolVersion"] == HANDSHAKE
    )


def handshake() -> bytes:
    """The two lines that open a stdio session in a handshake revision."""
    initialized = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    return initialization().body + b"\n" + encode(initialized) + b"\n"
