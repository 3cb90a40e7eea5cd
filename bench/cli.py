"""The command line, from exec to exit, on small and large inputs."""

import argparse
import json
import subprocess
import time
from statistics import median

ROUNDS = 20
LARGE_TEXT = json.dumps({"text": "Zoë said “hello” to 李雷.\n" * 30_000}, ensure_ascii=False)
CASES = [
    ("`--version`", ["--version"], "", "toolrack"),
    ("`list`", ["list"], "", "greeter"),
    ("`call greeter`", ["call", "greeter", "name=Ada"], "", "Hello, Ada!"),
    ("`call calculate`", ["call", "calculate", "expression=2^100"], "", "126765060022"),
    ("`call reverseText`, 1 MB on stdin", ["call", "reverseText", "-"], LARGE_TEXT, "dias ëoZ"),
]


def milliseconds(command: list[str], stdin: bytes, expected: str) -> float:
    began = time.perf_counter()
    output = subprocess.run(command, input=stdin, capture_output=True, check=True).stdout
    elapsed = time.perf_counter() - began
    if expected not in output.decode():
        raise SystemExit(f"{command} did not print {expected}")
    return elapsed * 1e3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", required=True)
    binary = parser.parse_args().binary
    print("| Command | ms |\n| --- | --: |")
    for title, arguments, stdin, expected in CASES:
        times = [
            milliseconds([binary, *arguments], stdin.encode(), expected) for _ in range(ROUNDS)
        ]
        print(f"| {title} | {median(times):.1f} |")


if __name__ == "__main__":
    main()
