"""Calls that each take much memory or CPU, at a usual number and at ten times that.

Each case has a server of its own, and prints its peak memory and the bystander's slowest answer.
"""

import asyncio
import json
import os
import random
import resource
import socket
import subprocess
import sys
import tempfile
import time
import unittest
from collections import Counter
from contextlib import suppress
from pathlib import Path

from tests.outside.team.watched import MB, Watched, request, status_bytes

FOLDER = Path(tempfile.mkdtemp(dir=os.environ["SCRATCH"]))
API = f"127.0.0.1:{os.environ['HEAVY_API_PORT']}"
# A busy machine delays anyone, so this only tells a blocked worker, which takes seconds.
BLOCKED_SECONDS = 2
# Shorter than the server's default, so that each burst is over soon.
TIMEOUT_MS = 10_000
# Served, refused by the tool, shed, or out of time.
EXPECTED = {200, 422, 503, 504}


def setUpModule():
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65536), most))
    letters = random.Random(1)
    words = ["".join(letters.choices("abcdefghijklmnopqrstuvwxyz", k=5)) for _ in range(166_000)]
    (FOLDER / "words.txt").write_text(" ".join(words))
    (FOLDER / "accents.txt").write_text("é " + " ".join(words))
    paths: dict[str, object] = {
        f"/{name}": {"get": {"operationId": name}}
        for name in ("list", "unstated", "bomb", "packed")
    }
    for count in (5_000, 50_000):
        branches = [{"properties": {"kind": {"const": f"k{n}"}, f"f{n}": {}}} for n in range(count)]
        body = {"content": {"application/json": {"schema": {"oneOf": branches}}}}
        paths[f"/wide{count}"] = {"post": {"operationId": f"wide{count}", "requestBody": body}}
    (FOLDER / "api.json").write_text(json.dumps({"openapi": "3.1.0", "paths": paths}))
    small = {path: item for path, item in paths.items() if "wide" not in path}
    (FOLDER / "small.json").write_text(json.dumps({"openapi": "3.1.0", "paths": small}))
    for name in ("api", "small"):
        (FOLDER / f"{name}.toml").write_text(
            f"menu = 'search'\n[api.a]\nopenapi = '{name}.json'\n"
            f"base_url = 'http://{API}'\nallow_writes = true"
        )


def message(tool, arguments):
    params = {"name": tool, "arguments": arguments}
    return json.dumps(
        {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    ).encode()


def post(path, body):
    return b"POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s" % (
        path,
        len(body),
        body,
    )


class Budget(unittest.TestCase):
    def serve(self, timeout_ms=TIMEOUT_MS, config="small"):
        self.server = Watched(
            [
                "--config",
                f"{FOLDER}/{config}.toml",
                "--workspace-root",
                str(FOLDER),
                "--allow-write",
            ],
            {"MCP_TOOL_TIMEOUT_MS": str(timeout_ms), "MCP_FETCH_ALLOW": API},
        )
        self.addCleanup(self.server.close)

    def call_at_once(self, count, tool, arguments):
        return self.send_at_once(
            count, post(f"/invoke/{tool}".encode(), json.dumps(arguments).encode())
        )

    def send_at_once(self, count, data):
        async def call():
            reader, writer = await asyncio.open_connection("127.0.0.1", self.server.port)
            writer.write(data)
            status = int((await reader.readline()).split()[1])
            writer.close()
            return status

        async def call_all():
            return Counter(await asyncio.gather(*(call() for _ in range(count))))

        statuses = asyncio.run(call_all())
        self.assertLessEqual(set(statuses), EXPECTED)
        return statuses

    def wait_until(self, condition, what):
        deadline = time.monotonic() + 60
        while not condition():
            self.assertLess(time.monotonic(), deadline, what)
            time.sleep(0.1)

    def assert_bounded(self, case, megabytes, outcome=""):
        server = self.server
        self.wait_until(lambda: server.metric("calls_in_flight") == 0, "work goes on")
        self.wait_until(lambda: server.metric("held_bytes") == 0, "bytes are still held")
        peak, slowest = server.megabytes("VmHWM"), server.slowest.value
        print(
            f"\n  {case}: {peak} MB, bystander {slowest * 1000:.0f} ms {outcome}", file=sys.stderr
        )
        self.assertLess(peak, megabytes)
        self.assertEqual(server.failures.value, 0)
        self.assertLess(slowest, BLOCKED_SECONDS)
        self.doCleanups()

    def burst(self, counts, tool, arguments, megabytes=512, served=200):
        for count in counts:
            with self.subTest(count=count):
                self.serve()
                statuses = self.call_at_once(count, tool, arguments)
                self.assertIn(served, statuses)
                self.assert_bounded(f"{count} of {tool}", megabytes, dict(statuses))

    def test_a_search_with_a_costly_pattern(self):
        search = {"pattern": r"[aeiou].{100}\d", "path": "words.txt"}
        self.burst((1,), "search_files", search, 64)
        self.burst((10,), "search_files", search, 128)

    def test_one_answer_of_60_mb_is_shaped(self):
        self.serve(timeout_ms=120_000)
        self.assertEqual(self.call_at_once(1, "list", {"response_fields": ["a"]}), {200: 1})
        self.assert_bounded("1 of list, with fields", 200)

    def test_answers_of_60_mb(self):
        self.burst((100, 1000), "list", {})

    def test_answers_of_60_mb_that_do_not_state_their_length(self):
        self.burst((100, 1000), "unstated", {})
        self.burst((100,), "packed", {})

    def test_answers_that_unpack_to_300_mb(self):
        self.burst((100, 1000), "bomb", {}, served=422)

    def test_pages_that_are_one_large_table(self):
        self.burst((50, 500), "fetch_url", {"url": f"http://{API}/table"})

    def test_batches_of_reads(self):
        calls = [message("read_text_file", {"path": "words.txt"})] * 100
        self.serve()
        self.assertEqual(
            self.send_at_once(100, post(b"/mcp", b"[%s]" % b",".join(calls))), {200: 100}
        )
        self.assert_bounded("100 batches of 100 reads", 512)

    def test_a_file_of_1_gb_is_paged_and_searched_in_constant_memory(self):
        lines = b"%063d\n" % 0 * (MB // 64)
        with tempfile.NamedTemporaryFile(dir=FOLDER) as log:
            log.writelines([lines] * 1024 + [b"the end\n"])
            log.flush()
            self.serve(timeout_ms=120_000)
            for tool, arguments in (
                ("read_text_file", {"offset": 2**24 + 1}),
                ("search_files", {"pattern": "end"}),
            ):
                answer = request(
                    self.server.port, f"/invoke/{tool}", {"path": log.name, **arguments}
                )
                self.assertIn(b"the end", answer[1])
            self.assert_bounded("a file of 1 GB", 64)

    def test_edits_of_a_file_of_30_mb(self):
        (FOLDER / "large.txt").write_bytes(b"first\r\n" + b"line\r\n" * 5_000_000 + b"last")
        edits = [{"old_text": "first", "new_text": "1"}, {"old_text": "last", "new_text": "2"}]
        self.burst((100,), "edit_text_file", {"path": "large.txt", "edits": edits, "dry_run": True})

    def test_an_ordinary_burst_waits_its_turn_and_succeeds(self):
        self.serve(timeout_ms=50_000)
        self.assertEqual(self.call_at_once(1000, "calculate", {"expression": "2^999"}), {200: 1000})
        self.assertEqual(self.call_at_once(100, "reverseText", {"text": "a" * MB}), {200: 100})
        self.assert_bounded("ordinary bursts", 512)

    def test_a_hopeless_wait_is_refused_long_before_its_deadline(self):
        self.serve(timeout_ms=8000)
        slow = {"pattern": r"\b.{0,5000}\b\d", "path": "accents.txt"}
        self.assertGreater(self.call_at_once(200, "search_files", slow)[503], 150)
        self.assert_bounded("200 endless searches", 512)

    def test_clients_that_send_8_mb_and_do_not_read(self):
        data = post(b"/mcp", message("reverseText", {"text": "a" * 8_000_000}))

        async def send(connections):
            connection = socket.create_connection(("127.0.0.1", self.server.port))
            connection.setblocking(False)
            connections.append(connection)
            with suppress(OSError):
                await asyncio.get_running_loop().sock_sendall(connection, data)

        async def send_all(count, connections):
            await asyncio.gather(*(send(connections) for _ in range(count)))

        # Outside the budget, actix buffers about 300 kB for each connection that is sending.
        for count, megabytes in ((100, 512), (1000, 768)):
            self.serve()
            connections: list[socket.socket] = []
            asyncio.run(send_all(count, connections))
            self.wait_until(lambda: self.server.metric("held_bytes") == 0, "they are not dropped")
            self.wait_until(
                lambda: self.server.megabytes("VmRSS") < 128, "memory is not given back"
            )
            kept = self.server.megabytes("VmRSS")
            for connection in connections:
                connection.close()
            self.assert_bounded(f"{count} deaf clients", megabytes, f"then {kept} MB")

    def test_a_description_with_thousands_of_branches(self):
        self.serve(timeout_ms=120_000, config="api")
        for name in ("wide5000", "wide50000"):
            self.assertEqual(self.call_at_once(2, "describe_operation", {"name": name}), {200: 2})
            self.assertEqual(request(self.server.port, f"/invoke/{name}", {"zzz": 1})[0], 400)
        self.assert_bounded("describing 5,000 and 50,000 branches", 512)

    def test_work_ends_with_its_call(self):
        sums = {"expression": "+".join(["comb(33000,16500)"] * 200)}
        search = {"pattern": r"\b.{0,5000}\b\d", "path": "accents.txt"}
        for tool, arguments in (("calculate", sums), ("search_files", search)):
            for count in (10, 100):
                self.serve(timeout_ms=100)
                self.assertNotIn(200, self.call_at_once(count, tool, arguments))
                spent = self.server.cpu_seconds()
                self.wait_until(lambda: self.server.metric("calls_in_flight") == 0, "work goes on")
                time.sleep(1)
                after = self.server.cpu_seconds() - spent
                self.assertLess(after, 2.5)
                self.assert_bounded(
                    f"{count} timed-out of {tool}", 512, f"then {after:.2f} s of CPU"
                )

    def test_requests_behind_an_open_stream_take_no_cpu(self):
        stream = b"GET /mcp HTTP/1.1\r\nHost: localhost\r\nAccept: text/event-stream\r\n\r\n"
        health = b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"
        for size in (166_000, 1_660_000):
            self.serve()
            with socket.create_connection(("127.0.0.1", self.server.port), 1) as connection:
                with suppress(TimeoutError):
                    connection.sendall(stream + health * (size // len(health)))
                spent = self.server.cpu_seconds()
                time.sleep(1)
            time.sleep(1)
            self.assertLess(self.server.cpu_seconds() - spent, 0.5)
            self.assertEqual(request(self.server.port, "/health")[0], 200)
            self.assert_bounded(f"{size} bytes behind a stream", 64)

    def test_stdio_refuses_what_http_does(self):
        line = message("greeter", {"name": 0}).replace(b": 0", b":[" + b"[[]]," * 1_600_000 + b"0]")
        command = [os.environ["TOOLRACK"], "stdio"]
        with subprocess.Popen(command, stdin=-1, stdout=-1, stderr=subprocess.DEVNULL) as server:
            assert server.stdin
            assert server.stdout
            for _ in range(10):
                server.stdin.write(line + b"\n")
                server.stdin.flush()
                reply = json.loads(server.stdout.readline())
                self.assertEqual((reply["id"], reply["error"]["code"]), (1, -32600))
            self.assertLess(status_bytes(server.pid, "VmHWM"), 128 * MB)
