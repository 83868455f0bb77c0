"""Sends events of all five verifiers while things break, and then checks the promises from outside.

Usage: deploy/services python3 tests/faults/run.py UMPIRED [EVENTS [FAULTS [SEED]]]
"""

import collections
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pika
import psutil
from rig import POISON, Rig, channel, in_background

EXAMPLES = Path(__file__).parents[2] / "examples"
SAMPLES = {path.stem: json.loads(path.read_bytes()) for path in EXAMPLES.glob("*.json")}
SAMPLES["dispatch"] = json.loads((EXAMPLES / "dispatch.jsonl").read_text().splitlines()[0])


def judged(criterion):
    data = SAMPLES["bundle"]["data"]
    bundle = data["bundle"] | {"acceptance_criteria": [{"criterion": criterion}]}
    return SAMPLES["bundle"] | {"data": data | {"bundle": bundle}}


def batch(start, size):
    rare = [SAMPLES["acceptance"], judged("The fee is capped"), SAMPLES["grounding"], *[SAMPLES["contract"]] * 9]
    kinds = [*rare, *[SAMPLES["dispatch"]] * size][:size]
    events = [event | {"id": str(index)} for index, event in enumerate(kinds, start)]
    return events + events[:2] + events[-20:]


class Client:
    def __init__(self, umpired):
        self.umpired, self.heard, self.differing, self.errors, self.deliveries = umpired, {}, [], set(), 0
        self.run("dead", "list")
        with channel() as opened:
            opened.queue_declare("heard", durable=True, arguments={"x-queue-type": "quorum"})
            opened.queue_bind("heard", "umpired.verdicts", "#")
        in_background(self.listen)

    def run(self, *arguments, feed=""):
        return subprocess.run([self.umpired, *arguments], input=feed, capture_output=True, text=True)

    def send(self, events):
        """Until the broker has confirmed them all."""
        while self.run("submit", "-", feed="\n".join(map(json.dumps, events))).returncode:
            time.sleep(0.3)

    def listen(self):
        while True:
            try:
                opened = channel()
                opened.basic_qos(prefetch_count=2000)
                for delivery, _, body in opened.consume("heard"):
                    self.hear(body)
                    if delivery.delivery_tag % 500 == 0:
                        opened.basic_ack(delivery.delivery_tag, multiple=True)
            except pika.exceptions.AMQPError:
                time.sleep(0.3)

    def hear(self, body):
        verdict = json.loads(body)["data"]
        self.deliveries += 1
        if verdict["outcome"] == "error":
            self.errors.add((verdict["task"]["id"], verdict["findings"][0]["message"]))
        if self.heard.setdefault(verdict["task"]["id"], hash(body)) != hash(body):
            self.differing.append(verdict["task"]["id"])

    def wait_for(self, count):
        last, since = 0, time.monotonic()
        while len(self.heard) < count:
            if len(self.heard) > last:
                last, since = len(self.heard), time.monotonic()
            assert time.monotonic() - since < 180, f"only {last} of {count} verdicts came"
            time.sleep(0.05)


def check_history(client, folder):
    listing = [client.umpired, "records", "list", "--json", "--limit", "0"]
    unmatched = dict(client.heard)
    for line in subprocess.Popen(listing, stdout=subprocess.PIPE).stdout:
        assert unmatched.pop(json.loads(line)["data"]["task"]["id"], None) == hash(line.rstrip()), line
    assert not unmatched, f"published without a record: {list(unmatched)[:5]}"
    key, checkpoint = f"{folder}/key", ["--checkpoint", f"{folder}/checkpoint"]
    for command in [
        ["replay", "--from", "store"],
        ["replay", "--from", "stream"],
        ["audit", "keygen", key],
        ["audit", "seal", "--key", key, *checkpoint],
        ["audit", "check", "--public-key", f"{key}.pub", *checkpoint],
    ]:
        ran = client.run(*command)
        assert ran.returncode == 0 and "reworded" not in ran.stdout, (command, ran.stdout[-2000:], ran.stderr)
    assert client.run("dead", "list").stdout == ""


def main(umpired, events=1800, faults=9, seed=2027):
    pick, started, client = random.Random(seed), time.monotonic(), Client(umpired)
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as folder:
        rig, size = Rig(umpired, scratch), events // faults
        try:
            kinds = rig.faults(pick)
            plan = [*kinds, *pick.choices(list(kinds), [it[0] for it in kinds.values()], k=faults)][:faults]
            pick.shuffle(plan)
            for index, name in enumerate(plan):
                sending = in_background(client.send, batch(index * size, size))
                time.sleep(pick.uniform(0.1, 0.5))
                kinds[name][1]()
                sending.join()
                client.wait_for((index - 3) * size)
                rig.note_memory()
            client.wait_for(size * faults)
            crowd = batch(size * faults, 500)
            client.send([*crowd[:250], judged(POISON) | {"id": "poison"}, *crowd[250:]])
            client.wait_for(size * faults + 501)
            # The next coding task also clears away what killed workers left.
            client.send([SAMPLES["acceptance"] | {"id": "fresh"}])
            client.wait_for(size * faults + 502)
        finally:
            rig.stop()
        assert not client.differing, f"repeats differ: {client.differing[:5]}"
        assert [task for task, _ in client.errors] == ["poison"], client.errors
        check_history(client, folder)
        left = [it for it in psutil.process_iter(["cwd", "cmdline"]) if scratch in str(it.info)]
        assert not left and not list(Path(scratch).iterdir()), (left, list(Path(scratch).iterdir()))
    halves = rig.peak_megabytes[: faults // 2], rig.peak_megabytes[faults // 2 :]
    print(f"{len(client.heard)} events, {client.deliveries} deliveries, {time.monotonic() - started:.0f} s")
    print(f"{dict(collections.Counter(plan))}\nlargest worker by half, MB: {[max(it, default=0) for it in halves]}")
    print("all checks hold")


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
