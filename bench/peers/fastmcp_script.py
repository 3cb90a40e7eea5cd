"""A FastMCP tool that runs the shell script in BENCH_SCRIPT, with nothing on its stdin."""

import asyncio
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE

import uvicorn
import uvloop
from fastmcp import FastMCP

server = FastMCP("fastmcp")


@server.tool(output_schema=None)
async def echo(text: str) -> str:
    """Prints a text."""
    env = {"PATH": os.environ["PATH"], "ARG_TEXT": text}
    child = await asyncio.create_subprocess_exec(
        "/bin/sh", os.environ["BENCH_SCRIPT"], stdin=DEVNULL, stdout=PIPE, stderr=PIPE, env=env
    )
    output, errors = await child.communicate()
    if child.returncode:
        raise RuntimeError(errors.decode())
    return output.decode()


def main() -> None:
    # The two loops start a child in different ways, so the benchmark tries both.
    fast_loop = "BENCH_UVLOOP" in os.environ
    if "stdio" in sys.argv:
        (uvloop.run if fast_loop else asyncio.run)(server.run_async("stdio", show_banner=False))
        return
    uvicorn.run(
        server.http_app(stateless_http=True, json_response=True),
        port=int(os.environ["PORT"]),
        loop="uvloop" if fast_loop else "asyncio",
        http="httptools",
        log_level="warning",
    )


if __name__ == "__main__":
    main()
