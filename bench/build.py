#!/usr/bin/env python3
"""What a one-tool server costs to build in the debug profile, as a Markdown table.

Each server is built in a temporary copy, with its crates fetched beforehand and an empty target
folder. Then all get the same edit, a new greeting, and take turns to rebuild. Only ratios within
one run mean anything. The exit status is 1 if a goal is missed.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parent.parent
SEVEN = "the seven core packages alone"
RMCP = "rmcp over HTTP"
CORE = "toolrack core"
CHECKOUT = "this checkout"
GREETER = "src/tools/greeter.rs"

CORE_MANIFEST = """\
[package]
name = "peer-core"
version = "0.0.0"
edition = "2024"

[dependencies]
garde = { version = "*", features = ["derive"] }
schemars = "*"
serde = { version = "*", features = ["derive"] }
toolrack = { path = "../library", default-features = false }

[profile.dev]
debug = false

[workspace]
"""
CORE_MAIN = """\
mod greeter;

fn main() -> std::process::ExitCode {
    toolrack::Server::builder().run()
}
"""


@dataclass(frozen=True)
class Project:
    folder: Path
    binary: str
    tool_file: str

    def cargo(self, *arguments: str) -> str:
        env = os.environ | {
            "CARGO_TARGET_DIR": str(self.folder / "target"),
            "CARGO_PROFILE_DEV_DEBUG": "false",
            # A compiler cache would make a clean build look quicker than it is.
            "RUSTC_WRAPPER": "",
            # The dev profile's default, which CI machines often turn off.
            "CARGO_INCREMENTAL": "1",
        }
        command = ["cargo", *arguments]
        done = subprocess.run(command, cwd=self.folder, env=env, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"`{' '.join(command)}` failed for {self.binary}:\n{done.stderr}")
        return done.stdout

    def crates(self) -> int:
        tree = self.cargo("tree", "--edges=normal,build", "--prefix=none")
        _root, *lines = tree.splitlines()
        # Two versions of one crate are two builds, so they count as two.
        return len({tuple(line.split()[:2]) for line in lines})

    def build(self) -> float:
        began = time.monotonic()
        self.cargo("build", "--frozen")
        return time.monotonic() - began

    def rebuild(self, turn: int) -> float:
        file, greeting = self.folder / self.tool_file, f"Hello{turn},"
        text, edits = re.subn(r'(?<=format!\(")Hello\d*,', greeting, file.read_text("utf-8"))
        if not edits:
            sys.exit(f"{self.tool_file} of {self.binary} has no greeting to edit")
        file.write_text(text, "utf-8")
        seconds = self.build()
        if greeting.encode() not in (self.folder / "target/debug" / self.binary).read_bytes():
            sys.exit(f"the edit did not reach {self.binary}, so its time would mean nothing")
        return seconds


@dataclass(frozen=True)
class Goal:
    most: float
    is_ratio: bool = False


@dataclass(frozen=True)
class Row:
    title: str
    form: str
    """How a figure is written."""
    goals: dict[str, Goal]

    def cell(self, name: str, figures: dict[str, float]) -> tuple[str, bool]:
        """The text for one server, and whether it missed its goal."""
        figure, ratio = figures[name], figures[name] / figures[SEVEN]
        text = self.form.format(figure) + ("" if name == SEVEN else f", {ratio:.2f}×")
        goal = self.goals.get(name)
        if not goal:
            return text, False
        text += f" (≤ {goal.most:g}×)" if goal.is_ratio else f" (≤ {self.form.format(goal.most)})"
        missed = (ratio if goal.is_ratio else figure) > goal.most
        return f"**{text}: missed**" if missed else text, missed


CRATES = Row("crates", "{:.0f}", {CORE: Goal(170)})
CLEAN = Row("clean build", "{:.1f} s", {CORE: Goal(1.6, is_ratio=True), CHECKOUT: Goal(100)})
REBUILD = Row(
    "rebuild after a tool edit",
    "{:.2f} s",
    {CORE: Goal(1.5, is_ratio=True), CHECKOUT: Goal(3, is_ratio=True)},
)


def copy_checkout(copy: Path) -> None:
    """Takes uncommitted work too, and leaves out what git ignores."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in os.fsdecode(subprocess.check_output(listing, cwd=ROOT)).split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            # A link becomes a file, so that no edit can lead back to the checkout.
            shutil.copy(ROOT / name, copy / name)


def prepare(scratch: Path) -> dict[str, Project]:
    library, checkout, core = scratch / "library", scratch / "checkout", scratch / "core"
    copy_checkout(library)
    # The core has a copy of its own, which the edits to the other cannot make stale.
    shutil.copytree(library, checkout)
    for peer in ("seven", "rmcp"):
        shutil.copytree(library / "bench/peers" / peer, scratch / peer)

    (core / "src").mkdir(parents=True)
    (core / "Cargo.toml").write_text(CORE_MANIFEST)
    (core / "src/main.rs").write_text(CORE_MAIN)
    shutil.copy(library / GREETER, core / "src")
    # Cargo keeps the checkout's versions, and drops the crates that the core does not need.
    shutil.copy(library / "Cargo.lock", core)

    projects = {
        SEVEN: Project(scratch / "seven", "peer-seven", "src/main.rs"),
        RMCP: Project(scratch / "rmcp", "peer-rmcp", "src/tools.rs"),
        CORE: Project(core, "peer-core", "src/greeter.rs"),
        CHECKOUT: Project(checkout, "toolrack", GREETER),
    }
    for project in projects.values():
        project.cargo("fetch")
    return projects


def clean_builds(projects: dict[str, Project]) -> dict[str, float]:
    seconds = {}
    for name, project in projects.items():
        seconds[name] = project.build()
        print(f"clean build, {name}: {seconds[name]:.1f}", file=sys.stderr)
    return seconds


def rebuilds(projects: dict[str, Project], rounds: int) -> dict[str, float]:
    # The first turn fills the caches, and is not counted.
    _, *turns = (
        {name: project.rebuild(turn) for name, project in projects.items()}
        for turn in range(rounds + 1)
    )
    for name in projects:
        times = "/".join(f"{turn[name]:.2f}" for turn in turns)
        print(f"rebuild, {name}: {times}", file=sys.stderr)
    return {name: median(turn[name] for turn in turns) for name in projects}


def report(results: list[tuple[Row, dict[str, float]]]) -> bool:
    """Prints the table, and tells whether a goal was missed."""
    names = list(results[0][1])
    lines = [["One tool, debug profile", *names], ["---", *["--:"] * len(names)]]
    any_missed = False
    for row, figures in results:
        cells = [row.cell(name, figures) for name in names]
        lines.append([row.title, *(text for text, _ in cells)])
        any_missed |= any(missed for _, missed in cells)
    print("\n".join(f"| {' | '.join(line)} |" for line in lines))
    return any_missed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--rounds", type=int, default=7, help="rebuilds a figure (default: %(default)s)")
    add("--only", choices=["crates"], help="count the crates, and build nothing")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be above 0")

    with tempfile.TemporaryDirectory(prefix="toolrack-build-") as scratch:
        projects = prepare(Path(scratch))
        results: list[tuple[Row, dict[str, float]]] = [
            (CRATES, {name: project.crates() for name, project in projects.items()})
        ]
        if not options.only:
            results.append((CLEAN, clean_builds(projects)))
            results.append((REBUILD, rebuilds(projects, options.rounds)))
    return int(report(results))


if __name__ == "__main__":
    sys.exit(main())
