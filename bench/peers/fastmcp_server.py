"""The benchmark's tools on FastMCP: stateless, on uvloop and httptools, with no access log."""

import asyncio
import json
import os
import sys
from pathlib import Path
from typing import Annotated

import httpx2
import uvicorn
from fastmcp import Context, FastMCP
from pydantic import Field

Name = Annotated[str, Field(min_length=1, description="Who to greet.")]
Greeting = dict[str, str]


def with_own_tools() -> FastMCP:
    # Handlers are async, since FastMCP sends plain functions to a thread pool.
    server = FastMCP("fastmcp")

    @server.tool
    async def greeter(name: Name) -> Greeting:
        """Generates a friendly greeting for a given name."""
        return {"message": f"Hello, {name}!"}

    @server.tool
    async def echo(text: str) -> dict[str, str]:
        """Answers with the text that it was given."""
        return {"text": text}

    @server.tool(name="greetLater")
    async def greet_later(name: Name) -> Greeting:
        """Yields to the event loop once, then greets."""
        await asyncio.sleep(0)
        return {"message": f"Hello, {name}!"}

    @server.tool(name="greetInSteps")
    async def greet_in_steps(name: Name, context: Context) -> Greeting:
        """Reports three steps of progress, then greets."""
        for step in (1, 2, 3):
            await context.report_progress(step, 3, "working")
            await asyncio.sleep(0)
        return {"message": f"Hello, {name}!"}

    return server


def wrapping(document: str) -> FastMCP:
    client = httpx2.AsyncClient(base_url=os.environ["BENCH_UPSTREAM"])
    return FastMCP.from_openapi(json.loads(Path(document).read_bytes()), client)


def main() -> None:
    document = os.environ.get("BENCH_OPENAPI")
    server = wrapping(document) if document else with_own_tools()
    if "stdio" in sys.argv:
        server.run("stdio", show_banner=False)
        return
    # JSON replies are cheaper, but drop progress.
    app = server.http_app(stateless_http=True, json_response="BENCH_STREAM" not in os.environ)
    port = int(os.environ["PORT"])
    uvicorn.run(app, port=port, loop="uvloop", http="httptools", log_level="warning")


if __name__ == "__main__":
    main()
