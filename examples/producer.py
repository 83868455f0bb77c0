"""Publishes one task event, and waits until the broker has it.

Usage: python3 producer.py EVENT.json
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

import pika
from pika.adapters.blocking_connection import BlockingChannel

URL = os.environ.get("UMPIRED_BROKER__URL", "amqp://guest:guest@127.0.0.1:5672/%2f")
PREFIX = os.environ.get("UMPIRED_BROKER__PREFIX", "umpired")


def connect() -> BlockingChannel:
    channel = pika.BlockingConnection(pika.URLParameters(URL)).channel()
    # With confirms, a publish raises unless the broker has taken responsibility for the event.
    channel.confirm_delivery()
    return channel


def publish(channel: BlockingChannel, event: dict[str, Any], reply_to: str | None = None) -> None:
    properties = pika.BasicProperties(content_type="application/cloudevents+json", delivery_mode=2, reply_to=reply_to)
    channel.basic_publish(f"{PREFIX}.tasks", event["type"], json.dumps(event), properties, mandatory=True)


if __name__ == "__main__":
    channel = connect()
    publish(channel, json.loads(Path(sys.argv[1]).read_bytes()))
    channel.connection.close()
