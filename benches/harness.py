"""What the benchmarks share: a fresh topology and schema, events, and worker processes."""

import json
import os
import random
import socket
import subprocess
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import pika
import psutil
import psycopg

UMPIRED = os.environ["UMPIRED"]
BROKER = os.environ["UMPIRED_BROKER__URL"]
STORE = os.environ["UMPIRED_STORE__URL"]
EXAMPLES = Path(__file__).parent.parent / "examples"
PERSISTENT = pika.BasicProperties(delivery_mode=2)
QUEUES = (
    "audit dead tasks.delay tasks.intake tasks.dispatch tasks.acceptance tasks.bundle tasks.grounding tasks.contract"
)

FIRST = ["Ines", "Piet", "Maren", "Tobias", "Yusra", "Kenji", "Odile", "Ravi", "Solveig", "Dario"]
LAST = ["VALDORA", "OSKAM", "Lindgate", "Ferreol", "Nakasone", "Quillon", "Abernay", "Thorvik"]


def dispatch_event(index: int, prompts: int = 8) -> dict[str, Any]:
    """About 1 KB with eight prompts. One event in ten is rejected."""
    pick = random.Random(index)
    people = [
        f"{pick.choice(FIRST)} {pick.choice(LAST)}-{chr(65 + n % 26)}{'a' * (1 + n // 26)}" for n in range(prompts)
    ]
    calls = [
        ["query", f"How many days did {name} work on project 'Northern Lights {index}' in May 2026?"] for name in people
    ]
    if index % 10 == 0:
        calls[0][1] = f"Verify that {people[0]} worked 19 days in May 2026"
    return envelope("dispatch", index, {"calls": calls})


def envelope(verifier: str, index: int, data: dict[str, Any]) -> dict[str, Any]:
    kind = f"task.completed.{verifier}"
    return {
        "specversion": "1.0",
        "id": str(index),
        "source": "/bench",
        "type": kind,
        "subject": f"run-{index // 20}",
        "data": data,
    }


class Stage:
    """One prefix on the broker and one schema in the store, with a queue that counts verdicts."""

    def __init__(self, **settings: str) -> None:
        self.name = f"b{uuid.uuid4().hex[:10]}"
        self.store = f"{STORE}&options=-c%20search_path%3D{self.name}"
        ours = {"BROKER__PREFIX": self.name, "STORE__URL": self.store, "LOG__LEVEL": "error", **settings}
        self.environment = os.environ | {
            key if key.startswith("OTEL") else f"UMPIRED_{key}": value for key, value in ours.items()
        }
        self.sql(f"CREATE SCHEMA {self.name}")
        self.umpired("dead", "list")
        self.umpired("records", "list")
        self.channel = pika.BlockingConnection(pika.URLParameters(f"{BROKER}?heartbeat=0")).channel()
        self.heard = str(self.channel.queue_declare("", exclusive=True).method.queue)
        self.channel.queue_bind(self.heard, f"{self.name}.verdicts", "#")

    def __enter__(self) -> "Stage":
        return self

    def __exit__(self, *_: object) -> None:
        for queue in QUEUES.split():
            self.channel.queue_delete(f"{self.name}.{queue}")
        self.channel.connection.close()
        self.sql(f"DROP SCHEMA {self.name} CASCADE")

    def sql(self, statement: str) -> list[Any]:
        with psycopg.connect(self.store, autocommit=True) as connection:
            cursor = connection.execute(statement.encode())
            return cursor.fetchall() if cursor.description else []

    def umpired(self, *arguments: str, feed: str = "") -> str:
        done = subprocess.run([UMPIRED, *arguments], input=feed, env=self.environment, capture_output=True, text=True)
        if done.returncode in (2, 5):
            raise RuntimeError(done.stderr)
        return done.stdout

    def submit(self, events: Sequence[dict[str, Any]]) -> None:
        self.umpired("submit", "-", feed="\n".join(map(json.dumps, events)))

    def depth(self, queue: str) -> int:
        return self.channel.queue_declare(queue, passive=True).method.message_count or 0

    def wait_for_verdicts(self, count: int, patience: float = 900) -> float:
        """Verdicts a second, from the first that is seen to the last."""
        deadline = time.monotonic() + patience
        start: tuple[float, int] | None = None
        while (heard := self.depth(self.heard)) < count:
            if time.monotonic() > deadline:
                raise TimeoutError(f"only {heard} of {count} verdicts came")
            if heard and not start:
                start = (time.monotonic(), heard)
            time.sleep(0.02)
        assert start, "too few events to time"
        return (count - start[1]) / (time.monotonic() - start[0])

    @contextmanager
    def running(self, *commands: Sequence[str]) -> Iterator[list[psutil.Popen]]:
        here = os.path.dirname(__file__)
        processes = [
            psutil.Popen(command, env=self.environment, cwd=here, stdout=subprocess.DEVNULL) for command in commands
        ]
        try:
            yield processes
        finally:
            for process in processes:
                process.terminate()
            for process in processes:
                process.wait(120)


@contextmanager
def serving(stage: Stage) -> Iterator[str]:
    """The URL of `umpired serve`."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    with stage.running(["env", f"UMPIRED_HTTP__LISTEN={address}", UMPIRED, "serve"]):
        time.sleep(1)
        yield f"http://{address}"


def mock_server(reply: bytes = b"", delay: float = 0) -> str:
    """The URL of a server that gives every POST the same reply."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["content-length"]))
            time.sleep(delay)
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + reply)

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    server = Server(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def seconds(work: Callable[[], object], times: int) -> list[float]:
    taken = []
    for _ in range(times):
        started = time.perf_counter()
        work()
        taken.append(time.perf_counter() - started)
    return taken


def example(verifier: str) -> dict[str, Any]:
    return dict(json.loads((EXAMPLES / f"{verifier}.json").read_bytes())["data"])


def cost(processes: Sequence[psutil.Process]) -> tuple[float, float]:
    """CPU seconds, and peak resident megabytes, of the processes and their children."""
    family = [member for process in processes for member in [process, *process.children(recursive=True)]]
    cpu = sum(sum(member.cpu_times()[:2]) for member in family)
    kilobytes = 0
    for member in family:
        with open(f"/proc/{member.pid}/status") as status:
            kilobytes += next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    return cpu, kilobytes / 1024
