"""Times one event of each verifier, at three sizes, through the command line, the queue and HTTP.

Usage: benches/run interfaces
"""

import itertools
import json
import statistics
import urllib.request
from collections.abc import Callable
from functools import partial
from typing import Any

from harness import PERSISTENT, UMPIRED, Stage, dispatch_event, envelope, example, seconds, serving

IDS = itertools.count()


def dispatch(size: int) -> dict[str, Any]:
    return dict(dispatch_event(1, 8 * size)["data"])


def code(verifier: str, size: int) -> dict[str, Any]:
    data = example(verifier)
    data["workspace"]["files"] |= {f"shelf{n % 40}/book{n}.py": f"PAGES = {n}\n" for n in range(20 * (size - 1))}
    return data


def grounding(size: int) -> dict[str, Any]:
    data = example("grounding")
    sailing = {"departs": "11:15", "fare_cents": 700, "gate": None}
    sailings = [sailing | {"vessel": f"Tern {n}", "seats": 200 + n} for n in range(20 * (size - 1))]
    data["tool_invocations"][0]["output"]["sailings"] += sailings
    return data


def contract(size: int) -> dict[str, Any]:
    unit = "### {0}. Total | STATUS: COMPLETED\n- B: {{net: int, gross: int}}\n- P: gross > net\n- Result: {1}\n\n"
    units = [unit.format(n + 1, json.dumps({"net": n, "gross": n + 4})) for n in range(5 * size)]
    files = {"plan.md": "# WP-1: Totals\n\n" + "".join(units)}
    return {"project_slug": "shop", "wp_path": "plan.md", "workspace": {"files": files}}


INPUTS: dict[str, Callable[[int], dict[str, Any]]] = {
    "dispatch": dispatch,
    "acceptance": partial(code, "acceptance"),
    "bundle": partial(code, "bundle"),
    "grounding": grounding,
    "contract": contract,
}


def row(stage: Stage, url: str, verifier: str, data: dict[str, Any]) -> str:
    def body() -> str:
        return json.dumps(envelope(verifier, next(IDS), data))

    def queued() -> None:
        stage.channel.basic_publish(f"{stage.name}.tasks", f"task.completed.{verifier}", body(), PERSISTENT)
        next(stage.channel.consume(stage.heard, auto_ack=True))

    def posted() -> str:
        return str(json.load(urllib.request.urlopen(f"{url}/v1/verify", body().encode()))["data"]["outcome"])

    ways = [lambda: stage.umpired("verify", "-", feed=body()), queued, posted]
    times = "".join(f"{1000 * statistics.median(seconds(way, 9)):>9.1f}" for way in ways)
    return f"{verifier:<11}{len(body()) / 1000:>7.1f}{times}  {posted()}"


def main() -> None:
    print("verifier        KB   verify    queue     HTTP  (median ms)")
    with Stage() as stage, stage.running([UMPIRED, "worker"]), serving(stage) as url:
        for (verifier, make), size in itertools.product(INPUTS.items(), [1, 10, 100]):
            print(row(stage, url, verifier, make(size)), flush=True)


if __name__ == "__main__":
    main()
