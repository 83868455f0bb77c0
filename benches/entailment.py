"""Compares the in-process entailment model with PyTorch: its probabilities, and its speed side by side.

Usage: PYTHON=python-with-torch-and-transformers benches/run entailment [CASES.jsonl]

With a file of grounding cases it also times answers: both score, in one batch, the pairs that umpired
asks for about each answer.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

NAME = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
Pairs = list[tuple[str, str]]

tokenizer = AutoTokenizer.from_pretrained(NAME)
reference = AutoModelForSequenceClassification.from_pretrained(NAME).float().eval()
ours = subprocess.Popen([os.environ["SIGNALS"], "pairs"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def with_pytorch(pairs: Pairs) -> tuple[list[list[float]], float]:
    started = time.perf_counter()
    with torch.inference_mode():
        batch = tokenizer(
            *map(list, zip(*pairs, strict=True)), padding=True, truncation=True, max_length=512, return_tensors="pt"
        )
        shares = reference(**batch).logits.softmax(-1)[:, [0, 2]].tolist()
    return shares, time.perf_counter() - started


def with_umpired(pairs: Pairs) -> tuple[list[list[float]], float]:
    assert ours.stdin and ours.stdout
    print(json.dumps(pairs), file=ours.stdin, flush=True)
    reply = json.loads(ours.stdout.readline())
    return [[it["entails"] / 1e4, it["contradicts"] / 1e4] for it in reply["scores"]], reply["seconds"]


def made_up(pick: random.Random, sentences: int) -> tuple[str, str]:
    def sentence() -> str:
        parts = [
            "The ferry|A courier|Her brother|The night shift",
            "left|reached|avoided|cleaned",
            "the depot|Pier 4|town",
        ]
        return (
            " ".join(pick.choice(part.split("|")) for part in parts) + f" at {pick.randint(1, 11)} pm on a wet Monday."
        )

    premise = [sentence() for _ in range(sentences)]
    return " ".join(premise), pick.choice([sentence(), premise[0], premise[-1].replace("wet", "rainy")])


def compare(name: str, batches: list[Pairs]) -> None:
    results = []
    for batch in batches:
        reference = with_pytorch(batch)
        # PyTorch's threads spin for a moment after their work.
        time.sleep(0.05)
        results.append((reference, with_umpired(batch)))
    theirs, own = (statistics.median(side[1] for side in sides) for sides in zip(*results, strict=True))
    gaps = [
        abs(a - b)
        for one, other in results
        for x, y in zip(one[0], other[0], strict=True)
        for a, b in zip(x, y, strict=True)
    ]
    print(
        f"{name:<18} PyTorch {1000 * theirs:7.1f} ms   umpired {1000 * own:6.1f} ms"
        f"   {theirs / own:4.1f}x   largest gap {max(gaps):.4f}"
    )


def pairs_of_answers(path: Path) -> list[Pairs]:
    """The pairs that umpired asks for, read from the cache that it fills."""
    lines = path.read_text().strip().split("\n")[:30]
    with tempfile.NamedTemporaryFile("r") as cache:
        facts = subprocess.run(
            [os.environ["SIGNALS"], "facts", cache.name], input="\n".join(lines), capture_output=True, text=True
        )
        pairs = [tuple(json.loads(line)[0]) for line in cache]
    answers = [{fact["fact"] for fact in json.loads(line)} for line in facts.stdout.strip().split("\n")]
    return [batch for answer in answers if (batch := [pair for pair in pairs if pair[1] in answer])]


def main() -> None:
    pick = random.Random(7)
    with_umpired([made_up(pick, 1)])
    with_pytorch([made_up(pick, 1)])
    for sentences, count in [(1, 60), (8, 30), (36, 5)]:
        batches = [[made_up(pick, sentences)] for _ in range(count)]
        compare(f"{len(tokenizer(*batches[0][0]).input_ids)} tokens", batches)
    for path in sys.argv[1:]:
        compare("one answer's pairs", pairs_of_answers(Path(path)))


if __name__ == "__main__":
    main()
