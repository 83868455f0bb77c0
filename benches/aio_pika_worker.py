"""A hand-batched worker with umpired's guarantees: one commit for all that is ready, confirms, then the ack."""

import asyncio
import json
import os

import aio_pika
import asyncpg
import uvloop
from rival import record

INSERT = """INSERT INTO records SELECT * FROM unnest($1::text[], $2::bigint[], $3::text[], $4::bigint[], $5::text[],
    $6::text[], $7::bytea[], $8::bytea[], $9::bytea[]) ON CONFLICT DO NOTHING RETURNING id"""


async def main() -> None:
    prefix, url = os.environ["UMPIRED_BROKER__PREFIX"], os.environ["UMPIRED_BROKER__URL"]
    store = await asyncpg.connect(
        os.environ["UMPIRED_STORE__URL"].split("&")[0], server_settings={"search_path": prefix}
    )
    consuming = await (await aio_pika.connect(url)).channel()
    publishing = await (await aio_pika.connect(url)).channel(publisher_confirms=True)
    verdicts = await publishing.get_exchange(f"{prefix}.verdicts")
    await consuming.set_qos(prefetch_count=512)
    ready: asyncio.Queue[aio_pika.abc.AbstractIncomingMessage] = asyncio.Queue()
    await (await consuming.get_queue(f"{prefix}.tasks.dispatch")).consume(ready.put)
    while True:
        batch = [await ready.get()]
        batch += [ready.get_nowait() for _ in range(min(ready.qsize(), 255))]
        rows = [record(message.body, json.loads(message.body)) for message in batch]
        inserted = {row["id"] for row in await store.fetch(INSERT, *zip(*rows, strict=True))}
        losers = [row[0] for row in rows if row[0] not in inserted]
        stored = dict(await store.fetch("SELECT id, verdict FROM records WHERE id = ANY($1)", losers)) if losers else {}
        messages = [(aio_pika.Message(stored.get(row[0], row[8]), delivery_mode=2), row[5]) for row in rows]
        await asyncio.gather(*(verdicts.publish(message, key) for message, key in messages))
        await batch[-1].ack(multiple=True)


uvloop.run(main())
