"""For chapter 35: what it is worth to claim and to sort jobs whose lengths differ."""

from collections.abc import Callable
from typing import Any

import torch

from warpbench.card import Card
from warpbench.studies.ablation import Edits, edited, race
from warpbench.suites import suites
from warpbench.timer import Contestant, Method
from warpbook.check import compare
from warpbook.ops import operator
from warpbook.ops.attention.problem import prepare
from warpbook.ops.attention.results import results_for
from warpbook.ops.cases import Data
from warpbook.runtime.arch import WITH_WGMMA

OP, KERNEL = "block_sparse_attention", "wgmma"
METHOD = Method(warm_up=0.1, rounds=1)
STRIDED = (("index = gridDim.x + atomicAdd(claimed, 1);", "index += gridDim.x;"),)
UNSORTED = (("list_of(lists, batch, head, place * BLOCK).stand_in", "place"),)
HALF_BUNDLES = (("BUNDLE_JOBS = 512", "BUNDLE_JOBS = 256"),)


def block_variant(edits: Edits) -> Callable[..., torch.Tensor]:
    """The Hopper kernel with its text edited. Its mask must have four dimensions."""
    code = edited(OP, KERNEL, edits)

    def call(*args: Any) -> torch.Tensor:
        q, k, v, mask, causal = args
        p = prepare(q, k, v, results_for(q), causal, None, None)
        operator(OP)[KERNEL].host(code, p, mask)
        return p.out

    return call


def study(card: Card) -> dict[str, Any]:
    """On the block-sparse benchmark. `skewed` has a first row that sees every block."""
    if card.arch.name not in WITH_WGMMA:
        return {"skipped": f"{card.name} has no wgmma."}
    suite = suites()[OP]
    data = Data(torch.bfloat16, card.device)
    q, k, v, mask, causal = even = suite.make(data, suite.parse(suite.ladder))
    skewed = q, k, v, mask.index_fill(2, mask.new_zeros(1).long(), True), causal
    return {
        "unsorted": _duel(UNSORTED, even, card),
        "unsorted_and_strided": _duel(UNSORTED + STRIDED, even, card),
        "unsorted_on_skewed": _duel(UNSORTED, skewed, card),
        "half_bundles": _duel(HALF_BUNDLES, even, card),
        "half_bundles_on_causal": _duel(HALF_BUNDLES, (q, k, v, mask, True), card),
    }


def _duel(edits: Edits, args: tuple[Any, ...], card: Card) -> dict[str, Any]:
    whole = Contestant(operator(OP).function, [args])
    changed = Contestant(block_variant(edits), [args])
    whole.turn(0.5, card)  # up to steady power
    figures = race(changed, whole, card, METHOD)
    compare(changed.results[0], whole.results[0].double(), tolerance=0)
    return figures
