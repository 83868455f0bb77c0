"""The verdict that both Python workers give. Its check is trivial, which flatters them."""

import hashlib
import json
import re
import time
import uuid
from typing import Any

OPEN_QUESTION = re.compile(r"^(how|what|which|who|when|where)\b.*\?$", re.IGNORECASE)
Row = tuple[str, int, str, int, str, str, bytes, bytes, bytes]


def record(body: bytes, event: dict[str, Any]) -> Row:
    """A row of the same table that umpired writes."""
    calls = event["data"]["calls"]
    approved = all(OPEN_QUESTION.match(prompt) for _, prompt in calls)
    kind = "verdict.pass.dispatch.approved" if approved else "verdict.fail.dispatch.rejected"
    digest = hashlib.sha256(body).digest()
    name = str(uuid.UUID(bytes=digest[:16]))
    verdict = {"id": name, "type": kind, "data": {"task": {"id": event["id"]}, "report": {"validated_calls": calls}}}
    context = json.dumps({"event": digest.hex()}).encode()
    return name, 1, name, time.time_ns() // 1000, event["subject"], kind, body, context, json.dumps(verdict).encode()
