"""What a kept token and the audit file add to the CPU of a wrapped API call.

The baseline has a fixed key and no audit file. The API and the token endpoint are the actix floor.
"""

import argparse
import json
import os
import sys
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from harness.lineup import rust_peer, scratch_file
from harness.meters import run_wrk
from harness.process import LOAD_CORE, Server
from harness.workloads import MODERN, ORDER, rpc

SECRET = "7Kq2xW9vB4nM8pL3" * 4
CONFIG = """
[api.shop]
base_url = "{api}"
auth = {auth}

[api.shop.tools.get_order]
description = "Gives an order."
endpoint = "GET /orders/{{id}}"
inputs = {{ id = "integer" }}
"""


def constant(stack: ExitStack, name: str, reply: object) -> str:
    env = {"BENCH_REPLY": scratch_file(name, json.dumps(reply).encode())}
    server = stack.enter_context(Server([rust_peer("floor")], env, core=LOAD_CORE))
    server.connect().close()
    return f"http://127.0.0.1:{server.port}"


def toolrack(stack: ExitStack, binary: Path, config: str, env: dict[str, str]) -> Server:
    path = scratch_file("toolrack.toml" + "".join(env), config.encode())
    env = env | {"RUST_LOG": "warn", "MCP_WORKERS": "1", "ID": "bench", "SECRET": SECRET}
    server = stack.enter_context(Server([str(binary.resolve()), "serve", "--config", path], env))
    server.connect().close()
    return server


def cpu_us(server: Server) -> float:
    params = [{"name": "get_order", "arguments": {"id": number}} for number in range(64)]
    requests = [rpc(MODERN, "tools/call", each, bool).http(server.port) for each in params]
    file = scratch_file("requests", b"\0".join(requests))
    return run_wrk(server, 32, 0.5, file, next(iter(ORDER)) + '\\"')["cpu"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, required=True, help="an optimised toolrack")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    os.sched_setaffinity(0, {LOAD_CORE})
    with ExitStack() as stack:
        api = constant(stack, "order.json", ORDER)
        tokens = constant(stack, "token.json", {"access_token": SECRET, "expires_in": 3600})
        fetched = f'type = "client_credentials", token_url = "{tokens}", client_id_env = "ID"'
        audit = {"MCP_AUDIT_LOG": scratch_file("audit.log", b"")}
        servers = []
        for keys, env in (('type = "bearer"', {}), (fetched, audit)):
            config = CONFIG.format(api=api, auth=f'{{ {keys}, env = "SECRET" }}')
            servers.append(toolrack(stack, options.binary, config, env))
        # The first round only warms up.
        table = [[cpu_us(it) for it in servers] for _ in range(options.rounds + 1)][1:]
    plain, audited = (median(column) for column in zip(*table, strict=True))
    ratio = median(after / before for before, after in table)
    print(f"A fixed key: {plain:.1f} µs. A kept token and audit: {audited:.1f} µs, {ratio:.2f}x.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
