"""How well a dataset's annotators agree, and how a model scores where they do and where they do not."""

from collections import defaultdict
from itertools import combinations
from typing import Any

import numpy as np

from spermorph.data.dataset import Dataset
from spermorph.data.votes import level_of_agreement
from spermorph.evaluation import metrics
from spermorph.evaluation.agreement import agreement
from spermorph.evaluation.results import Results
from spermorph.page import Cell, Table, decimals, percent

MOST_PAIRS = 50
"""Of a crowd of annotators, only the pairs that share the most images are listed."""


def annotator_agreement(dataset: Dataset) -> dict[str, Any] | None:
    """Cohen's kappa for each pair of named annotators and, with several labels, for each label. None without votes."""
    if not dataset.has_votes:
        return None
    shared = defaultdict(list)
    for item in dataset.items:
        for first, second in combinations((vote for vote in item.votes if vote.annotator), 2):
            shared[first.annotator, second.annotator].append((first.label, second.label))
    pairs, scheme = [], dataset.scheme
    for names in sorted(shared, key=lambda names: (-len(shared[names]), names))[:MOST_PAIRS]:
        ours, theirs = (scheme.encode(labels).reshape(len(labels), -1) for labels in zip(*shared[names], strict=True))
        for question, label in enumerate(scheme.classes if scheme.several else [""]):
            found = agreement(ours[:, question].tolist(), theirs[:, question].tolist())
            pairs.append(
                {
                    "first": names[0],
                    "second": names[1],
                    "label": label,
                    "n": found.items,
                    "agreed": found.agreed / found.items,
                    "kappa": found.kappa,
                    "interval": found.interval and list(found.interval),
                }
            )
    levels = [level_of_agreement(item) for item in dataset.items if len(item.votes) > 1]
    return {
        "names": sorted({vote.annotator for item in dataset.items for vote in item.votes} - {""}),
        "unanimous": float(np.mean([agreeing == asked for agreeing, asked in levels])) if levels else None,
        "tied": sum(item.tied for item in dataset.items),
        "pairs": pairs,
    }


def scores_by_agreement(results: Results) -> dict[str, dict[str, Any]]:
    """By levels such as `2 of 3`, the firmest first. It is empty for data without votes."""
    if not results.dataset.has_votes:
        return {}
    levels = [level_of_agreement(results.dataset.items[row]) for row in results.rows]
    return {
        "{} of {}".format(*level): metrics.brief(results[np.array([own == level for own in levels])])
        for level in sorted(set(levels), key=lambda level: (-level[0] / level[1], -level[1]))
    }


def agreement_table(found: dict[str, Any]) -> Table:
    rows: list[list[Cell]] = [
        [
            f"{pair['first']} and {pair['second']}" + (f": {pair['label']}" if pair["label"] else ""),
            pair["n"],
            percent(pair["agreed"]),
            decimals(pair["kappa"]),
            "[{:.2f}, {:.2f}]".format(*pair["interval"]) if pair["interval"] else "–",
        ]
        for pair in found["pairs"]
    ]
    note = f"All annotators agree on {percent(found['unanimous'])}% of the images that several of them saw."
    return Table("Agreement of the annotators", ["Pair", "Images", "Agreed %", "Kappa", "95% interval"], rows, note)
