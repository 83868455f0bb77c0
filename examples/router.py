"""Routes every verdict by its `next`. Replace the prints with your own actions.

Usage: python3 router.py
"""

import json
from typing import Any

from producer import PREFIX, connect

ROUTES = {
    "proceed": "start the next task",
    "archive": "close the work plan",
    "retry": "send the findings back to the agent",
    "review": "ask a person",
    "escalate": "tell the platform's owner",
}


def route(event: dict[str, Any]) -> None:
    """A verdict can come twice, so act once for each record id and revision."""
    verdict = event["data"]
    print(f"{verdict['task']['id']}: {verdict['outcome']}, so {ROUTES[verdict['next']]}", flush=True)


def main() -> None:
    channel, queue = connect(), f"{PREFIX}-router"
    channel.queue_declare(queue, durable=True, arguments={"x-queue-type": "quorum"})
    # Bind all four outcomes: a router that hears only passes and fails leaves tasks waiting for ever.
    channel.queue_bind(queue, f"{PREFIX}.verdicts", "verdict.#")
    channel.basic_qos(prefetch_count=100)
    print("listening", flush=True)
    for delivery, _, body in channel.consume(queue):
        assert delivery and delivery.delivery_tag and body
        route(json.loads(body))
        channel.basic_ack(delivery.delivery_tag)


if __name__ == "__main__":
    main()
