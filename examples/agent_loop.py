"""An agent says "done" too early, is told what to fix, and tries again under the same id.

Usage: python3 agent_loop.py    (with a worker running)
"""

import json
import sys
from pathlib import Path
from typing import Any

from producer import connect, publish

TASK = json.loads(Path(__file__).with_name("acceptance.json").read_bytes())
FINISHED = TASK["data"]["workspace"]["files"]["fees.py"]


def agent(findings: list[dict[str, Any]]) -> str:
    """Stands in for a model, whose prompt would hold the findings. Its first draft forgets the cap."""
    return FINISHED if findings else FINISHED.replace("min(20 * max(days, 0), 500)", "20 * max(days, 0)")


def main() -> int:
    channel = connect()
    replies = str(channel.queue_declare("", exclusive=True).method.queue)
    findings: list[dict[str, Any]] = []
    for attempt in range(1, 4):
        TASK["data"]["workspace"]["files"]["fees.py"] = agent(findings)
        publish(channel, TASK | {"attempt": attempt}, reply_to=replies)
        _, _, body = next(channel.consume(replies, auto_ack=True))
        assert body
        verdict = json.loads(body)["data"]
        findings = [finding for finding in verdict["findings"] if finding["severity"] != "info"]
        print(f"attempt {attempt}: {verdict['outcome']}")
        for finding in findings:
            print(f"  {finding['at']}: {finding['message']}\n  fix: {finding['fix']}")
        if verdict["next"] != "retry":
            break
    channel.connection.close()
    return 0 if verdict["outcome"] == "pass" else 1


if __name__ == "__main__":
    sys.exit(main())
