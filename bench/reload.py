#!/usr/bin/env python3
"""From saving a tool file to its first answer under `cargo dev`, beside rmcp's rebuild.

Both get the same edit, a new greeting, in a copy of the tree. They take turns within one run.
rmcp is charged for `cargo build` alone, and not for noticing the edit or for starting again. It is
built with cargo's stock dev profile, and "tuned" without debug info, as toolrack is.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parent.parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
GOAL = 0.5
PATIENCE = 600.0


def wait_for(condition: Callable[[], object], log: Path) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline or "error" in log.read_text():
            sys.exit(f"`cargo dev` did not get there:\n{log.read_text()}")
        time.sleep(0.02)


def answer(port: int, tool: str, field: str) -> str:
    connection = HTTPConnection("127.0.0.1", port)
    try:
        connection.request("POST", f"/invoke/{tool}", json.dumps({field: "Ada"}))
        return connection.getresponse().read().decode()
    finally:
        connection.close()


def change_greeting(file: Path, greeting: str) -> None:
    text, edits = re.subn(r'format!\("Hello\d*,', f'format!("{greeting},', file.read_text())
    if not edits:
        sys.exit(f"{file} has no greeting to edit")
    file.write_text(text)


def measure(tree: Path, port: int, log: Path, turn: int) -> dict[str, float]:
    greeting, tool = f"Hello{turn}", f"added{turn}"
    peer = tree / "bench/peers/rmcp"

    def rebuild_rmcp(debug_info: str) -> None:
        change_greeting(peer / "src/tools.rs", greeting)
        build = ["cargo", "build", "--quiet", "--target-dir", str(TARGET / "reload-peer")]
        subprocess.run([*build, f"--config=profile.dev.debug={debug_info}"], cwd=peer, check=True)

    def edit_tool() -> None:
        change_greeting(tree / "src/tools/greeter.rs", greeting)
        wait_for(lambda: f"{greeting}, Ada" in answer(port, "greeter", "name"), log)

    def add_tool() -> None:
        new = [str(TARGET / "debug/toolrack"), "new", tool]
        subprocess.run(new, cwd=tree, check=True, capture_output=True)
        wait_for(lambda: '"error"' not in answer(port, tool, "text"), log)

    cases: dict[str, Callable[[], None]] = {
        "rmcp": lambda: rebuild_rmcp("true"),
        "rmcp tuned": lambda: rebuild_rmcp("false"),
        "edit": edit_tool,
        "new file": add_tool,
    }
    seconds = {}
    for name, case in cases.items():
        time.sleep(0.5)
        began = time.monotonic()
        case()
        seconds[name] = time.monotonic() - began
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    subprocess.run(["cargo", "build", "--quiet"], cwd=ROOT, check=True)

    with tempfile.TemporaryDirectory(dir=TARGET) as scratch:
        tree, log = Path(scratch, "tree"), Path(scratch, "dev.log")
        subprocess.run([ROOT / "tests/outside/daily/copy-tree.sh", tree], check=True)
        env = {**os.environ, "CARGO_TARGET_DIR": str(tree / "target"), "RUST_LOG": "off"}
        command = ["cargo", "--quiet", "dev", "--port", "0"]
        with (
            log.open("w") as sink,
            subprocess.Popen(command, cwd=tree, env=env, stderr=sink) as dev,
        ):
            try:
                wait_for(lambda: "watching" in log.read_text(), log)
                port = int(re.findall(r"listening on http://\S+:(\d+)", log.read_text())[0])
                # The first turn fills both compilers' caches.
                turns = [measure(tree, port, log, turn) for turn in range(rounds + 1)][1:]
            finally:
                dev.terminate()

    ratios = {case: median(turn[case] / turn["rmcp"] for turn in turns) for case in turns[0]}
    print(f"{'':10}{'median':>9}{'min':>9}{'max':>9}{'of rmcp':>9}")
    for case, ratio in ratios.items():
        times = [turn[case] for turn in turns]
        print(f"{case:10}{median(times):7.2f} s{min(times):7.2f} s{max(times):7.2f} s{ratio:9.2f}")
    if ratios["edit"] > GOAL:
        sys.exit(f"an edit takes more than {GOAL} of rmcp's rebuild")


if __name__ == "__main__":
    main()
