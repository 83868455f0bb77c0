"""Times publish to verdict at 200 events a second, and how a lane that waits scales with workers.

Usage: benches/run latency
"""

import json
import statistics
import time
from typing import Any

from harness import PERSISTENT, UMPIRED, Stage, dispatch_event, envelope, example

RATE, EVENTS, WARM_UP = 200, 2200, 200


def percentiles(stage: Stage) -> str:
    sent: dict[str, float] = {}
    taken: list[float] = []

    def hear(*delivery: Any) -> None:
        verdict = json.loads(delivery[3])["data"]
        if verdict["verifier"] == "dispatch":
            taken.append(time.perf_counter() - sent[verdict["task"]["id"]])

    bodies = [json.dumps(dispatch_event(index)) for index in range(EVENTS)]
    stage.channel.basic_consume(stage.heard, hear, auto_ack=True)
    started = time.perf_counter()
    for index, body in enumerate(bodies):
        sent[str(index)] = time.perf_counter()
        stage.channel.basic_publish(f"{stage.name}.tasks", "task.completed.dispatch", body, PERSISTENT)
        stage.channel.connection.sleep(max(0, started + (index + 1) / RATE - time.perf_counter()))
    while len(taken) < EVENTS:
        stage.channel.connection.sleep(0.05)
    cuts = statistics.quantiles(taken[WARM_UP:], n=100)
    return f"p50 {1000 * cuts[49]:.1f} ms, p99 {1000 * cuts[98]:.1f} ms"


def sleeping(index: int) -> dict[str, Any]:
    bundle = {"acceptance_criteria": [{"criterion": "It waits", "verification": "sleep 1"}]}
    return envelope("bundle", index, example("bundle") | {"bundle": bundle})


def main() -> None:
    for label, backlog in [("idle", 0), ("code lanes full", 400)]:
        with Stage() as stage, stage.running([UMPIRED, "worker"]):
            for verifier in ["acceptance", "bundle"] if backlog else []:
                stage.submit([envelope(verifier, index, example(verifier)) for index in range(backlog)])
            time.sleep(1)
            print(f"{label:<16} {percentiles(stage)}", flush=True)
    for workers in [1, 2, 4, 8]:
        with Stage() as stage, stage.running(*[[UMPIRED, "worker", "--lanes", "bundle"]] * workers):
            while stage.channel.queue_declare(f"{stage.name}.tasks.bundle", True).method.consumer_count != workers:
                time.sleep(0.1)
            started, count = time.monotonic(), 8 * workers
            stage.submit([sleeping(index) for index in range(count)])
            stage.wait_for_verdicts(count)
            print(f"{workers} workers: {count / (time.monotonic() - started):.1f} one-second tasks a second")


if __name__ == "__main__":
    main()
