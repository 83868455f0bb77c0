"""Replays, lists, pages and seals a large history of dispatch records.

Usage: benches/run history [RECORDS]
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from functools import partial

from harness import EXAMPLES, UMPIRED, Stage, dispatch_event, seconds, serving

CHUNK = 20_000


def fill(stage: Stage, count: int) -> None:
    stage.channel.queue_delete(stage.heard)
    template = json.dumps(dispatch_event(1, prompts=2)), json.dumps(dispatch_event(10, prompts=2))
    with stage.running([UMPIRED, "worker"]):
        for start in range(0, count, CHUNK):
            lines = (
                template[index % 10 == 0][:-1] + f', "id": "{index}", "subject": "run-{index // 20}"}}'
                for index in range(start, min(count, start + CHUNK))
            )
            stage.umpired("submit", "-", feed="\n".join(lines))
            while stage.depth(f"{stage.name}.tasks.dispatch") > CHUNK:
                time.sleep(0.1)
        while stage.depth(f"{stage.name}.tasks.dispatch"):
            time.sleep(0.1)
    stage.sql("VACUUM ANALYZE records")


def whole(stage: Stage, count: int, *arguments: str) -> None:
    started = time.monotonic()
    process = subprocess.Popen([UMPIRED, *arguments], env=stage.environment, stdout=subprocess.PIPE, text=True)
    peak = 0
    while process.poll() is None:
        with open(f"/proc/{process.pid}/status") as status:
            peak = next((int(line.split()[1]) for line in status if line.startswith("VmHWM")), peak)
        time.sleep(0.1)
    rate, said = count / (time.monotonic() - started), process.communicate()[0].strip()[-60:]
    print(f"{' '.join(arguments[:3]):<28} {rate:>8,.0f}/s {peak / 1024:>4.0f} MB  {said}", flush=True)


def main() -> None:
    count = int((sys.argv[1:2] or ["1000000"])[0])
    with Stage() as stage, tempfile.TemporaryDirectory() as folder:
        fill(stage, count)
        print("bytes a record, with indexes:", stage.sql("SELECT pg_total_relation_size('records')")[0][0] // count)
        whole(stage, count, "replay", "--from", "store")
        whole(stage, count, "replay", "--from", "stream")
        for filters in ["", "--outcome unsure", "--rule question_format", "--subject run-77", "--since 1h --until 1m"]:
            taken = statistics.median(seconds(partial(stage.umpired, "records", "list", *filters.split()), 5))
            print(f"records list {filters:<26} {1000 * taken:.0f} ms")
        first = stage.umpired("records", "list", "--limit", "1").split()[0]
        with serving(stage) as url:
            for path in ["/", "/?window=30d", "/records", "/records?outcome=fail", "/review", f"/records/{first}"]:
                taken = statistics.median(seconds(partial(urllib.request.urlopen, url + path), 7))
                print(f"GET {path[:24]:<35} {1000 * taken:.0f} ms", flush=True)
        key, checkpoint = os.path.join(folder, "key"), ["--checkpoint", os.path.join(folder, "checkpoint")]
        stage.umpired("audit", "keygen", key)
        whole(stage, count, "audit", "seal", "--key", key, *checkpoint)
        whole(stage, count, "audit", "check", "--public-key", f"{key}.pub", *checkpoint)
    for example in sorted(EXAMPLES.glob("*.json*")):
        with Stage() as stage:
            stage.umpired("verify", str(example))
            row = stage.sql("SELECT min(pg_column_size(records.*)) FROM records")[0][0]
            blobs = stage.sql("SELECT sum(length(bytes)) FROM blobs")[0][0]
            print(f"{example.stem:<11} {row} bytes a row, and {blobs} of evidence and shared settings")


if __name__ == "__main__":
    main()
