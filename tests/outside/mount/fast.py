"""A FastMCP server to mount: on stdio, or with the argument `http` on a free loopback port."""

import asyncio
import socket
import sys
from dataclasses import dataclass

import uvicorn
from fastmcp import Context, FastMCP
from mcp_types import (
    ElicitRequest,
    ElicitRequestFormParams,
    ElicitResult,
    InputRequiredResult,
)

server = FastMCP("fast")
cancelled: set[str] = set()


@dataclass
class Person:
    name: str


@server.tool
def successor(number: int) -> int:
    """Adds one."""
    return number + 1


@server.tool
async def ask(who: str, context: Context) -> str | InputRequiredResult:
    """Asks for a name, in the manner of the era that toolrack has chosen."""
    assert context.request_context
    if context.request_context.protocol_version < "2026-07-28":
        reply = await context.elicit(who, Person)
        return f"{who} is {reply.data.name}" if reply.action == "accept" else reply.action
    answer = (context.input_responses or {}).get("name")
    if isinstance(answer, ElicitResult) and answer.content:
        return f"{context.request_state} is {answer.content['name']}"
    schema = {"type": "object", "properties": {"name": {"type": "string"}}}
    form = ElicitRequestFormParams(message=who, requested_schema=schema)
    return InputRequiredResult(
        input_requests={"name": ElicitRequest(params=form)}, request_state=who
    )


@server.tool
async def warn(text: str, context: Context) -> None:
    """Sends a log message."""
    await context.warning(text)


@server.tool
async def hold(key: str, context: Context) -> None:
    """Reports progress and then waits to be cancelled."""
    try:
        await context.report_progress(1, 2)
        await asyncio.Event().wait()
    finally:
        cancelled.add(key)


@server.tool
def was_cancelled(key: str) -> bool:
    """Tells whether `hold` has been cancelled."""
    return key in cancelled


@server.resource("fast://notes/{title}")
def note(title: str) -> str:
    return f"A note on {title}"


@server.prompt
def review(code: str) -> str:
    return f"Review {code}"


if __name__ == "__main__":
    if "http" in sys.argv:
        listener = socket.create_server(("127.0.0.1", 0))
        print(f"port {listener.getsockname()[1]}", flush=True)
        uvicorn.Server(uvicorn.Config(server.http_app(), log_level="warning")).run([listener])
    else:
        server.run(show_banner=False)
