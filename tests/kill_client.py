"""An outside client: publishes events, kills the worker as the verdicts come, and counts what arrives."""

import json
import os
import subprocess
import sys

import pika

umpired, count, kills = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
prefix = os.environ["UMPIRED_BROKER__PREFIX"]
channel = pika.BlockingConnection(pika.URLParameters(os.environ["UMPIRED_BROKER__URL"])).channel()
heard = channel.queue_declare("", exclusive=True).method.queue
channel.queue_bind(heard, f"{prefix}.verdicts", "#")

for index in range(count):
    event = {"id": str(index), "source": "/python", "data": {"calls": [["q", f"Who owns ticket T-{index}?"]]}}
    channel.basic_publish(
        f"{prefix}.tasks", "task.completed.dispatch", json.dumps(event), pika.BasicProperties(delivery_mode=2)
    )

first, repeats, differing, killed = {}, 0, 0, 0
worker = subprocess.Popen([umpired, "worker"])
try:
    for method, _, body in channel.consume(heard, auto_ack=True, inactivity_timeout=90):
        if method is None:
            break
        task = json.loads(body)["data"]["task"]["id"]
        repeats += task in first
        differing += first.setdefault(task, body) != body
        if killed < kills and len(first) >= (killed + 1) * count // (kills + 1):
            worker.kill()
            worker.wait()
            worker, killed = subprocess.Popen([umpired, "worker"]), killed + 1
        if len(first) == count:
            break
finally:
    worker.terminate()
    worker.wait()
print(json.dumps({"delivered": len(first), "kills": killed, "repeats": repeats, "differing_repeats": differing}))
