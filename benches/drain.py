"""Drains a backlog of 1 KB dispatch events into PostgreSQL, with the audit stream on, beside other workers.

Usage: benches/run drain [EVENTS [ROUNDS [CONTENDER…]]]
"""

import json
import statistics
import sys
import uuid
from collections.abc import Callable

import pika
from harness import UMPIRED, Stage, cost, dispatch_event, envelope, mock_server

CELERY = "-m celery -A celery_worker -q worker -c 4 --without-gossip --without-mingle --without-heartbeat -l error"


def fill(stage: Stage, count: int) -> None:
    stage.submit([dispatch_event(index) for index in range(count)])


def fill_with_idle_checks(stage: Stage, count: int) -> None:
    """Events and verdicts of the same size, whose one prompt is a single token and so costs nothing to check."""
    stage.submit([envelope("dispatch", index, {"calls": [["q" * 820, "Who is Ines?"]]}) for index in range(count)])


def fill_for_celery(stage: Stage, count: int) -> None:
    for index in range(count):
        headers = {"task": "verify", "id": str(uuid.uuid4()), "lang": "py"}
        properties = pika.BasicProperties("application/json", "utf-8", headers, delivery_mode=2)
        body = json.dumps([[dispatch_event(index)], {}, {}])
        stage.channel.basic_publish(f"{stage.name}.tasks", "task.completed.dispatch", body, properties)


# The way to fill the queue, the processes, and the share of the events that they get.
CONTENDERS: dict[str, tuple[Callable[[Stage, int], None], list[list[str]], float]] = {
    "umpired": (fill, [[UMPIRED, "worker"]], 1),
    "umpired-idle": (fill_with_idle_checks, [[UMPIRED, "worker"]], 1),
    "umpired-otlp": (fill, [["env", f"OTEL_EXPORTER_OTLP_ENDPOINT={mock_server()}", UMPIRED, "worker"]], 1),
    "aio-pika": (fill, [[sys.executable, "aio_pika_worker.py"]] * 2, 0.5),
    "celery": (fill_for_celery, [[sys.executable, *CELERY.split()]], 0.1),
}


def drain(name: str, count: int) -> tuple[float, float, float]:
    """Events a second, worker CPU seconds for 1,000, and peak megabytes."""
    load, commands, share = CONTENDERS[name]
    count = int(count * share)
    with Stage() as stage:
        load(stage, count)
        stage.sql("CHECKPOINT")
        with stage.running(*commands) as processes:
            rate = stage.wait_for_verdicts(count)
            cpu, megabytes = cost(processes)
        assert stage.sql("SELECT count(*) FROM records") == [(count,)]
    return rate, 1000 * cpu / count, megabytes


def main() -> None:
    count, rounds = int((sys.argv[1:2] or ["60000"])[0]), int((sys.argv[2:3] or ["3"])[0])
    results: dict[str, list[tuple[float, float, float]]] = {name: [] for name in sys.argv[3:] or CONTENDERS}
    for _ in range(rounds):
        for name, runs in results.items():
            runs.append(drain(name, count))
    print("worker         events/s  CPU s/1,000  peak MB  (medians)")
    for name, runs in results.items():
        rate, cpu, megabytes = map(statistics.median, zip(*runs, strict=True))
        print(f"{name:<14} {rate:>8,.0f} {cpu:>12.3f} {megabytes:>8.0f}  {[round(run[0]) for run in runs]}")


if __name__ == "__main__":
    main()
