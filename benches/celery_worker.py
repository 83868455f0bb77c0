"""The same job as a Celery task: a quorum queue, late acks, a commit and a confirmed publish for each event."""

import functools
import json
import os
from typing import Any

import celery
import kombu
import psycopg
from rival import record

PREFIX = os.environ["UMPIRED_BROKER__PREFIX"]
app = celery.Celery(broker=os.environ["UMPIRED_BROKER__URL"])
app.conf.update(
    task_acks_late=True,
    task_ignore_result=True,
    task_queues=[kombu.Queue(f"{PREFIX}.tasks.dispatch", no_declare=True, queue_arguments={"x-queue-type": "quorum"})],
    task_default_queue=f"{PREFIX}.tasks.dispatch",
    worker_prefetch_multiplier=64,
    worker_enable_remote_control=False,
    broker_transport_options={"confirm_publish": True},
)


@functools.cache
def store() -> psycopg.Connection[Any]:
    return psycopg.connect(os.environ["UMPIRED_STORE__URL"], autocommit=True)


@app.task(name="verify")
def verify(event: dict[str, Any]) -> None:
    row = record(json.dumps(event).encode(), event)
    insert = "INSERT INTO records VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s) ON CONFLICT DO NOTHING RETURNING verdict"
    found = store().execute(insert, row).fetchall()
    found = found or store().execute("SELECT verdict FROM records WHERE id = %s", [row[0]]).fetchall()
    with app.producer_or_acquire() as producer:
        producer.publish(found[0][0], exchange=f"{PREFIX}.verdicts", routing_key=row[5], delivery_mode=2)
