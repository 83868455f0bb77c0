"""Times publish to verdict at 200 events a second, and how lanes that wait scale with workers.

Usage: benches/run latency
"""

import json
import statistics
import time
from collections.abc import Callable
from typing import Any

from harness import PERSISTENT, UMPIRED, Stage, dispatch_event, envelope, example, mock_server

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


def judged(index: int) -> dict[str, Any]:
    call = {"id": "1", "tool": "notices", "output": f"The night ferry is full, says notice {index}."}
    answer = "Latecomers must wait until morning for a ferry."
    return envelope("grounding", index, {"executor_final_answer": answer, "tool_invocations": [call]})


def rate(lane: str, make: Callable[[int], dict[str, Any]], workers: int, each: int, settings: dict[str, str]) -> float:
    with Stage(**settings) as stage, stage.running(*[[UMPIRED, "worker", "--lanes", lane]] * workers):
        while stage.channel.queue_declare(f"{stage.name}.tasks.{lane}", True).method.consumer_count != workers:
            time.sleep(0.1)
        started, count = time.monotonic(), each * workers
        stage.submit([make(index) for index in range(count)])
        stage.wait_for_verdicts(count)
        return count / (time.monotonic() - started)


def main() -> None:
    for label, backlog in [("idle", 0), ("code lanes full", 400)]:
        with Stage() as stage, stage.running([UMPIRED, "worker"]):
            for verifier in ["acceptance", "bundle"] if backlog else []:
                stage.submit([envelope(verifier, index, example(verifier)) for index in range(backlog)])
            time.sleep(1)
            print(f"{label:<16} {percentiles(stage)}", flush=True)
    opinion = json.dumps({"quote": "The night ferry is full", "reason": "It says so.", "answer": "supported"})
    reply = json.dumps({"choices": [{"message": {"content": opinion}, "finish_reason": "stop"}]}).encode()
    judge = {"JUDGE__URL": mock_server(reply, 1), "JUDGE__MODEL": "slow", "JUDGE__CALLS_PER_MINUTE": "1000"}
    for label, lane, make, each, settings in [
        ("a test that sleeps", "bundle", sleeping, 12, {}),
        ("a slow judge", "grounding", judged, 48, judge | {"ENTAILMENT__ENABLED": "false"}),
    ]:
        rates = [f"{rate(lane, make, workers, each, settings):.1f}" for workers in [1, 2, 4, 8]]
        print(f"{label}: {', '.join(rates)} one-second tasks a second with 1, 2, 4, 8 workers", flush=True)


if __name__ == "__main__":
    main()
