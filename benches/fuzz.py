"""Fuzzes each of the project's parsers with libFuzzer, guided by coverage.

Usage: benches/run fuzz [--seconds N] [--only PARSER…] [--cases CASES.jsonl…]

It starts from the examples and any labelled cases given. Inputs that fail are kept in target/fuzz/.
"""

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).parent.parent
FOLDER = PROJECT / "target/fuzz"
PARSERS = ["envelope", "dispatch", "grounding", "contract", "plan", "acceptance", "bundle", "reports"]
INSTRUMENT = (
    "-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 -Cllvm-args=-sanitizer-coverage-pc-table "
    "-Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-trace-compares "
    "-Coverflow-checks=on -Copt-level=1"
)
REPORTS = {
    "cargo": "running 2 tests\ntest a::b ... ok\ntest c ... FAILED\n\n---- c stdout ----\nassertion failed\n",
    "go": "=== RUN   TestA\n    a_test.go:4: got 1\n--- FAIL: TestA (0.00s)\n--- PASS: TestB/x (0.00s)\n",
    "junit": '<testsuite><testcase classname="A" name="b" file="a.py"><failure message="m"/></testcase></testsuite>',
    "jest": '{"testResults":[{"name":"a.js","assertionResults":[{"title":"b","fullName":"a b","status":"passed"}]}]}',
    "lines": '{"runner":"pytest"}\n{"file":"test_fees.py","id":"a::b","name":"b","status":"pass","message":""}\n',
}


def build() -> str:
    """Only this crate is instrumented, so the libraries are not built again."""
    wrapper = FOLDER / "instrument"
    wrapper.write_text(
        f'#!/bin/sh\ncase "$*" in *--crate-name\\ ___*|*-vV*) exec "$@";; esac\nexec "$@" {INSTRUMENT}\n'
    )
    wrapper.chmod(0o755)
    command = "cargo build --release --locked --quiet --features fuzz --example fuzz --message-format json"
    environment = os.environ | {"RUSTC_WORKSPACE_WRAPPER": str(wrapper)}
    built = subprocess.run(command.split(), env=environment, stdout=subprocess.PIPE, text=True, check=True)
    return str(re.findall(r'"executable":"([^"]*/examples/fuzz)', built.stdout)[0])


def in_parts(event: Any) -> bytes:
    """The form that benches/fuzz.rs reads."""
    texts: list[str] = []

    def lift(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: inner if key == "type" else lift(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [lift(inner) for inner in value]
        if isinstance(value, str) and len(value) > 12:
            texts.append(value)
            return f"\x1e{len(texts)}"
        return value

    return "\x1e".join([json.dumps(lift(event), separators=(",", ":")), *texts]).encode()


def starting_inputs(cases: list[Path]) -> Iterator[tuple[str, bytes]]:
    examples = [json.loads(path.read_bytes()) for path in (PROJECT / "examples").glob("*.json")]
    examples += map(json.loads, (PROJECT / "examples/dispatch.jsonl").read_bytes().splitlines())
    labelled = [json.loads(line)["event"] for path in cases for line in path.read_bytes().splitlines()]
    for event in examples:
        yield "envelope", json.dumps(event).encode()
        yield "envelope", json.dumps(event["data"]).encode()
        for name, text in REPORTS.items() if event["type"].endswith("acceptance") else []:
            yield "reports", in_parts(event | {"data": event["data"] | {"reports": [{"format": name, "text": text}]}})
    for event in examples + labelled:
        verifier = event["type"].split(".")[-1]
        yield "plan" if verifier == "contract" and "contract" not in event["data"] else verifier, in_parts(event)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--only", nargs="+", choices=PARSERS, default=PARSERS)
    parser.add_argument("--cases", nargs="*", type=Path, default=[])
    arguments = parser.parse_args()
    for name in PARSERS:
        (FOLDER / name).mkdir(parents=True, exist_ok=True)
    for name, start in starting_inputs(arguments.cases):
        (FOLDER / name / hashlib.sha1(start).hexdigest()).write_bytes(start)
    target, failed = build(), False
    for name in arguments.only:
        options = f"-max_total_time={arguments.seconds} -timeout=10 -rss_limit_mb=2000 -max_len=16384 -seed=1"
        command = [target, *options.split(), f"-artifact_prefix={FOLDER}/{name}-", str(FOLDER / name)]
        run = subprocess.run(command, capture_output=True, text=True, errors="replace")
        failed |= run.returncode != 0
        print(f"{name}: {run.stderr[-2500:] if run.returncode else run.stderr.splitlines()[-1]}", flush=True)
    sys.exit(failed)


if __name__ == "__main__":
    main()
