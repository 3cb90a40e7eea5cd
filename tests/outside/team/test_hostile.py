"""Clients that send too much, too slowly or never read, against a server under a memory cap.

Each is refused while a bystander goes on being served. Linux only: it reads /proc.
"""

import http.client
import json
import os
import re
import socket
import threading
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import urlsplit

ADDRESS = ("127.0.0.1", urlsplit(os.environ["URL"]).port or 0)
PROCESS = Path("/proc", os.environ["SERVER_PID"])
PATIENCE = 60
CHUNKED = "Transfer-Encoding: chunked"


def head(path, framing):
    return f"POST {path} HTTP/1.1\r\nHost: localhost\r\n{framing}\r\n\r\n".encode()


def connect():
    return socket.create_connection(ADDRESS, PATIENCE)


def post(path, body):
    with closing(http.client.HTTPConnection(*ADDRESS, timeout=PATIENCE)) as connection:
        connection.request("POST", path, body)
        response = connection.getresponse()
        return response.status, response.read()


def call(tool, arguments):
    params = f'{{"name":"{tool}","arguments":{arguments}}}'
    return f'{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}'


def status_after(parts, pause=0.0):
    """Sends each part, for as long as the server takes them, and gives its answer's status."""
    with connect() as connection:

        def send():
            with suppress(OSError):
                for part in parts:
                    connection.sendall(part)
                    time.sleep(pause)

        threading.Thread(target=send, daemon=True).start()
        return int(connection.recv(64).split()[1])


def kilobytes(field):
    return int(re.findall(rf"{field}:\s+(\d+)", (PROCESS / "status").read_text())[0])


def descriptors():
    return len(list((PROCESS / "fd").iterdir()))


class Hostile(unittest.TestCase):
    def setUp(self):
        self.idle_descriptors = descriptors()
        stop, bystander = threading.Event(), ThreadPoolExecutor(1)

        def keep_calling():
            statuses = {post("/invoke/whoami", "{}")[0]}
            while not stop.wait(0.02):
                statuses.add(post("/invoke/whoami", "{}")[0])
            return statuses

        served = bystander.submit(keep_calling)
        self.addCleanup(lambda: self.assertEqual(served.result(), {200}))
        self.addCleanup(stop.set)

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            self.assertLess(time.monotonic(), deadline, "gave up waiting")
            time.sleep(0.05)

    def test_bodies_of_50_mb_are_refused_whether_or_not_they_state_their_length(self):
        megabyte = b" " * 10**6
        stated = [head("/mcp", "Content-Length: 50000000")] + [megabyte] * 50
        chunked = [head("/mcp", CHUNKED)] + [b"F4240\r\n" + megabyte + b"\r\n"] * 50
        with ThreadPoolExecutor(20) as clients:
            self.assertEqual(set(clients.map(status_after, [stated, chunked] * 10)), {413})

    def test_bodies_that_only_promise_to_be_large_take_no_memory(self):
        promise = [head("/mcp", "Content-Length: 8000000") + b"{"]
        with ThreadPoolExecutor(200) as clients:
            self.assertEqual(set(clients.map(status_after, [promise] * 200)), {408})

    def test_json_that_is_10000_deep_is_an_error_wherever_it_stands(self):
        for deep in ("[" * 10_000 + "]" * 10_000, '{"a":' * 10_000 + "1" + "}" * 10_000):
            for arguments in (deep, f'{{"text":{deep},"times":1}}', f'{{"other":{deep}}}'):
                self.assertEqual(post("/invoke/repeat", arguments)[0], 400)
                _, reply = post("/mcp", call("repeat", arguments))
                self.assertRegex(reply, rb'"isError":true|"error":')
            # A string where the schema takes none is read as JSON.
            quoted = json.dumps({"text": "a", "times": deep})
            self.assertEqual(post("/invoke/repeat", quoted)[0], 400)
            for message in (deep, f'{{"jsonrpc":"2.0","id":{deep},"method":"ping"}}'):
                self.assertIn(b'"error":', post("/mcp", message)[1])

    def test_8_mb_of_tiny_values_are_refused_before_they_are_parsed(self):
        arguments = '{"text":[' + "[0]," * 2_000_000 + "0]}"
        self.assertEqual(post("/invoke/repeat", arguments)[0], 413)
        self.assertEqual(post("/mcp", call("repeat", arguments))[0], 413)
        quoted = json.dumps({"text": "a", "times": arguments})
        self.assertEqual(post("/invoke/repeat", quoted)[0], 400)

    def test_a_request_sent_a_byte_at_a_time_is_cut_off(self):
        endless = [b"1"] * 1000
        requests = [
            [b"GET /health HTTP/1.1\r\nX: ", *endless],
            [head("/mcp", "Content-Length: 2000"), *endless],
            [head("/mcp", CHUNKED), *[b"1\r\n \r\n"] * 1000],
        ]
        with ThreadPoolExecutor(30) as clients:
            statuses = clients.map(lambda parts: status_after(parts, 0.05), requests * 10)
            self.assertEqual(set(statuses), {408})

    def test_a_client_that_never_reads_is_dropped_however_much_it_asks_for(self):
        body = b'{"text":"0123456789","times":100000}'
        request = head("/invoke/repeat", f"Content-Length: {len(body)}") + body
        for _ in range(3):
            self.enterContext(connection := connect())
            connection.sendall(request * 500)
            connection.recv(1, socket.MSG_PEEK)
        self.wait_until(lambda: descriptors() <= self.idle_descriptors)


class Proportion(unittest.TestCase):
    """Needs a server that has served nothing yet, since an allocator keeps what it once needed."""

    def test_memory_grows_in_proportion_to_the_input(self):
        def peak_after(size):
            body = call("repeat", json.dumps({"text": "é\n" * (size // 8), "times": 1}))
            self.assertGreater(len(post("/mcp", body)[1]), size // 2)
            return kilobytes("VmHWM") * 1024

        idle = peak_after(8)
        # An allocator takes memory from the system in large steps.
        for size in (400_000, 4_000_000):
            self.assertLess(peak_after(size) - idle, 6 * size + 8_000_000)
