"""The built server under a memory cap, with a bystander who times its answers. Linux only."""

import http.client
import json
import multiprocessing
import os
import re
import signal
import subprocess
import time
from contextlib import closing
from pathlib import Path

MB = 1 << 20
# Far above every goal, so that a regression fails its test and not the machine.
CAP = 1536 * MB


def status_bytes(pid, field):
    found = re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 if found else 0


def request(port, path, arguments=None):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
        if arguments is None:
            connection.request("GET", path)
        else:
            connection.request("POST", path, json.dumps(arguments))
        response = connection.getresponse()
        return response.status, response.read()


def stand_by(port, slowest, failures):
    while True:
        for path, arguments in (("/health", None), ("/invoke/greeter", {"name": "Ada"})):
            started = time.monotonic()
            failures.value += request(port, path, arguments)[0] != 200
            slowest.value = max(slowest.value, time.monotonic() - started)
        time.sleep(0.02)


def enforce_cap(pid):
    while status_bytes(pid, "VmRSS") < CAP:
        time.sleep(0.01)
    os.kill(pid, signal.SIGKILL)


class Watched:
    """`toolrack serve` on two cores. Its watchers are processes, so the test cannot slow them."""

    def __init__(self, options, settings):
        cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
        self.process = subprocess.Popen(
            [
                "taskset",
                "--cpu-list",
                cores,
                os.environ["TOOLRACK"],
                "serve",
                "--port",
                "0",
                *options,
            ],
            env={"RUST_LOG": "error", **settings},
            stderr=subprocess.PIPE,
            text=True,
        )
        assert self.process.stderr
        self.port = int(self.process.stderr.readline().rsplit(":", 1)[1])
        self.slowest, self.failures = multiprocessing.Value("d"), multiprocessing.Value("i")
        self.watchers = [
            multiprocessing.Process(target=stand_by, args=(self.port, self.slowest, self.failures)),
            multiprocessing.Process(target=enforce_cap, args=(self.process.pid,)),
        ]
        for watcher in self.watchers:
            watcher.start()

    def close(self):
        for watcher in self.watchers:
            watcher.kill()
            watcher.join()
        self.process.kill()
        self.process.communicate()

    def megabytes(self, field):
        return status_bytes(self.process.pid, field) // MB

    def cpu_seconds(self):
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rsplit(")", 1)[1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def metric(self, name):
        return int(
            re.findall(rf"toolrack_{name} (\d+)", request(self.port, "/metrics")[1].decode())[0]
        )
