"""Fits the combiner's weights to labelled grounding cases, and writes src/verifiers/claims/weights.json.

Usage: benches/run fit SET.jsonl… [--whole CASES.jsonl…]

Two fifths of each set's documents are held out and written to target/held-out/, for `umpired eval`.
Files after --whole are all fitted to, as are the model-labelled traces in benches/cases/.
Model scores are cached in target/entailment-cache.jsonl.

An answer passes only if all its facts do, so the loss is on a soft minimum of their log-odds.
"""

import argparse
import hashlib
import json
import os
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import minimize

TARGET = Path(__file__).parent.parent / "target"
WEIGHTS = Path(__file__).parent.parent / "src/verifiers/claims/weights.json"
CASES = Path(__file__).parent / "cases"
SHARPNESS = 3.0
SHRINKAGE = 0.0008
# A smaller group than this weighs less, or its few labels would be learnt by heart.
FEW = 50
# On agents' traces, passing a flawed answer is worse than blocking a good one.
FALSE_PASS_COST = 2
# More evidence must never count against a fact, whatever a data set's quirks.
RISING = (
    "covered",
    "covered_by_best",
    "covered_anywhere",
    "weakest_segment",
    "in_order",
    "known_characters",
    "entails",
    "entails_closely",
)
FALLING = (
    "novel_words",
    "novel_names",
    "uncovered_names",
    "longest_gap",
    "loose_values",
    "conflicts",
    "flips_negation",
    "open_logic",
    "unanswered_keys",
    "contradicts",
    "refuted",
    "doubted",
)


@dataclass
class Answer:
    source: str
    is_an_agents: bool
    is_good: bool
    is_held_out: bool
    is_blocked: bool
    open_facts: list[dict[str, float]]


def is_held_out(case: dict[str, Any]) -> bool:
    document = json.dumps(case["event"]["data"]["tool_invocations"][0]["output"], sort_keys=True)
    return hashlib.sha256(document.encode()).digest()[0] % 5 < 2


def read(path: Path, whole: bool, with_model: bool) -> list[Answer]:
    lines = path.read_text().strip().split("\n")
    environment = os.environ | {"UMPIRED_ENTAILMENT__ENABLED": str(with_model).lower()}
    command = [os.environ["SIGNALS"], "facts", str(TARGET / "entailment-cache.jsonl")]
    output = subprocess.run(
        command, input="\n".join(lines), env=environment, stdout=subprocess.PIPE, text=True, check=True
    )
    answers = []
    for line, facts in zip(lines, map(json.loads, output.stdout.strip().split("\n")), strict=True):
        case = json.loads(line)
        is_blocked = not facts or any(
            not fact["signals"] and fact["class"] in ("no_evidence", "contradicted") for fact in facts
        )
        signals = [fact["signals"] for fact in facts if fact["signals"]]
        answers.append(
            Answer(path.stem, whole, case["expect"] == ["pass"], not whole and is_held_out(case), is_blocked, signals)
        )
    if not whole:
        (TARGET / "held-out").mkdir(exist_ok=True)
        held_out = [line for line, answer in zip(lines, answers, strict=True) if answer.is_held_out]
        (TARGET / "held-out" / path.name).write_text("\n".join(held_out) + "\n")
    return answers


def reader(fact: dict[str, float]) -> str:
    """The weights that serve a fact, as combiner.rs chooses them."""
    return "words_only" if "entails" not in fact else "english" if fact["english"] else "multilingual"


def fit(answers: list[Answer], which: str) -> dict[str, float]:
    answers = [answer for answer in answers if not answer.is_held_out]
    groups = [(answer.source, answer.is_good) for answer in answers]
    sizes = {group: groups.count(group) for group in set(groups)}
    answers = [replace(it, open_facts=[fact for fact in it.open_facts if reader(fact) == which]) for it in answers]
    answers = [answer for answer in answers if answer.open_facts and not answer.is_blocked]
    names = sorted({name for answer in answers for fact in answer.open_facts for name in fact} - {"english"})
    signals = np.array([[fact.get(name, 0) for name in names] for answer in answers for fact in answer.open_facts])
    owner = np.repeat(np.arange(len(answers)), [len(answer.open_facts) for answer in answers])
    sign = np.array([1.0 if answer.is_good else -1.0 for answer in answers])
    weight = np.array([min(1, sizes[it.source, it.is_good] / FEW) / sizes[it.source, it.is_good] for it in answers])
    weight *= [FALSE_PASS_COST if it.is_an_agents and not it.is_good else 1 for it in answers]
    weight /= weight.sum()
    shrunk = np.array([name != "bias" for name in names]) * SHRINKAGE

    def loss(weights: Any) -> tuple[float, Any]:
        doubt = np.exp(np.clip(-SHARPNESS * signals @ weights, -200, 200))
        totals = np.bincount(owner, doubt)
        margin = sign * -np.log(totals) / SHARPNESS
        slope = -weight * sign / (1 + np.exp(margin))
        gradient = signals.T @ (slope[owner] * doubt / totals[owner])
        return weight @ np.logaddexp(0, -margin) + shrunk @ weights**2, gradient + 2 * shrunk * weights

    bounds = [(0 if name in RISING else None, 0 if name in FALLING else None) for name in names]
    fitted = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B", bounds=bounds).x
    return {name: round(float(value), 3) for name, value in zip(names, fitted, strict=True)}


def balanced_accuracy(answers: list[Answer], weights: dict[str, dict[str, float]]) -> str:
    def supported(fact: dict[str, float]) -> bool:
        own = weights[reader(fact)]
        return sum(own.get(name, 0) * value for name, value in fact.items()) >= 0

    def share(is_good: bool) -> float:
        passed = [not it.is_blocked and all(map(supported, it.open_facts)) for it in answers if it.is_good == is_good]
        return 100 * float(np.mean([it == is_good for it in passed]))

    return (
        f"{(share(True) + share(False)) / 2:5.1f} (good {share(True):3.0f}, bad {share(False):3.0f})" if answers else ""
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--whole", nargs="*", type=Path, default=[])
    arguments = parser.parse_args()
    files = [(path, False) for path in arguments.sets] + [
        (path, True) for path in [*arguments.whole, *sorted(CASES.glob("*.jsonl"))]
    ]
    answers = [answer for path, whole in files for answer in read(path, whole, True)]
    without_model = [answer for path, whole in files for answer in read(path, whole, False)]
    weights = {which: fit(answers, which) for which in ("english", "multilingual")}
    weights["words_only"] = fit(without_model, "words_only")
    WEIGHTS.write_text(json.dumps(weights, indent=2) + "\n")
    print(f"{'balanced accuracy':<20} {'fitted to':<28} held out")
    for source in dict.fromkeys(answer.source for answer in answers):
        parts = [[it for it in answers if it.source == source and it.is_held_out == held] for held in (False, True)]
        print(f"{source:<20} {balanced_accuracy(parts[0], weights):<28} {balanced_accuracy(parts[1], weights)}")


if __name__ == "__main__":
    main()
