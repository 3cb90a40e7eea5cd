"""The CPU of an edit, a find by name and a late page, beside the reference filesystem server.

Both run over stdio on the same files. The reference server cannot start at a line, so for a late
page it gets the cheapest call that holds those lines: the file's tail from there. Exits with 1 if a
row misses its target.
"""

import argparse
import os
import random
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from openapi import Session

from toolbox import WORDS

TARGET = 0.2
ROUNDS = 5
PAGE_LINES = 300
LOG_LINES = 1_000_000

Call = tuple[str, dict[str, object]]


@dataclass(frozen=True)
class Case:
    label: str
    calls: int
    """In each round. Even, so that a round of edits leaves the file as it was."""
    ours: Callable[[int], Call]
    theirs: Callable[[int], Call]
    expected: str


def fill(root: Path) -> None:
    chance = random.Random(2)
    lines = [" ".join(chance.choices(WORDS, k=8)) + "\n" for _ in range(1000)]
    for name, count in (("small.rs", 100), ("large.rs", 10_000)):
        halves = ["".join(chance.choices(lines, k=count)) for _ in range(2)]
        (root / name).write_text("mark(0);\n".join(halves))
    with (root / "app.log").open("w") as log:
        log.writelines(f"#{number} {lines[number % 1000]}" for number in range(1, LOG_LINES + 1))
    for tree, count in (("few", 100), ("many", 10_000)):
        for number in range(count):
            file = root / f"{tree}/{number // 500}/{number // 20}/file{number}.rs"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch()


def edit(root: Path, name: str, label: str, calls: int) -> Case:
    def change(old: str, new: str, turn: int) -> dict[str, object]:
        texts = {old: f"mark({turn % 2})", new: f"mark({1 - turn % 2})"}
        return {"path": str(root / name), "edits": [texts]}

    return Case(
        f"An edit in {label}",
        calls,
        lambda turn: ("edit_text_file", change("old_text", "new_text", turn)),
        lambda turn: ("edit_file", change("oldText", "newText", turn)),
        "+mark(",
    )


def find(root: Path, tree: str, label: str, calls: int) -> Case:
    path = str(root / tree)
    return Case(
        f"A find by name in {label}",
        calls,
        lambda _: ("search_files", {"path": path, "glob": "**/file77.rs"}),
        lambda _: ("search_files", {"path": path, "pattern": "**/file77.rs"}),
        "/file77.rs",
    )


def page(root: Path, from_end: int, label: str, calls: int) -> Case:
    path, first = str(root / "app.log"), LOG_LINES - from_end + 1
    return Case(
        f"{label} of 50 MB",
        calls,
        lambda _: ("read_text_file", {"path": path, "offset": first, "limit": PAGE_LINES}),
        lambda _: ("read_text_file", {"path": path, "tail": from_end + 1}),
        f"#{first} ",
    )


def cpu_ms(session: Session, case: Case, call: Callable[[int], Call]) -> float:
    # The clock id that Linux's clock_getcpuclockid gives for a process.
    clock = ~session.process.pid << 3 | 2
    before = time.clock_gettime(clock)
    for turn in range(case.calls):
        name, arguments = call(turn)
        result = session.ask("tools/call", name=name, arguments=arguments)
        if result.get("isError") or case.expected not in result["content"][0]["text"]:
            sys.exit(f"{case.label}: {name} gave {str(result)[:500]}")
    return (time.clock_gettime(clock) - before) * 1000 / case.calls


def bare_save_ms(root: Path, syncs: bool, count: int = 300) -> float:
    """What the kernel takes to replace a 10 kB file. The reference server does not sync."""
    before = time.process_time()
    for _ in range(count):
        draft = os.open(root / "draft", os.O_WRONLY | os.O_CREAT)
        os.write(draft, bytes(10_000))
        if syncs:
            os.fsync(draft)
        os.close(draft)
        os.replace(root / "draft", root / "saved")
    return (time.process_time() - before) * 1000 / count


def report(ours: Session, theirs: Session, cases: list[Case]) -> bool:
    print("| Job | toolrack, first round | toolrack, ms CPU | Reference, ms CPU | Ratio |")
    print("|---|--:|--:|--:|--:|")
    met = True
    for case in cases:
        rounds = [
            (cpu_ms(ours, case, case.ours), cpu_ms(theirs, case, case.theirs))
            for _ in range(ROUNDS)
        ]
        own, peer = (median(times) for times in zip(*rounds, strict=True))
        met &= own / peer <= TARGET
        print(f"| {case.label} | {rounds[0][0]:.2f} | {own:.2f} | {peer:.2f} | {own / peer:.3f} |")
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, required=True, help="an optimised toolrack")
    binary = str(parser.parse_args().binary.resolve())
    peer = shutil.which("mcp-server-filesystem") or sys.exit("run this through bench/run")
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        fill(root)
        cases = [
            edit(root, "small.rs", "10 kB", 100),
            edit(root, "large.rs", "1 MB", 10),
            find(root, "few", "100 files", 20),
            find(root, "many", "10,000 files", 2),
            page(root, PAGE_LINES, "The last page", 50),
            page(root, LOG_LINES // 100, "A page at 99%", 4),
        ]
        command = [binary, "stdio", "--allow-write", "--workspace-root", str(root)]
        with Session(command) as ours, Session([peer, str(root)]) as theirs:
            met = report(ours, theirs, cases)
        synced, unsynced = bare_save_ms(root, syncs=True), bare_save_ms(root, syncs=False)
        print(f"\nA bare save of 10 kB: {synced:.2f} ms CPU with fsync, {unsynced:.2f} without.")
        return int(not met)


if __name__ == "__main__":
    sys.exit(main())
