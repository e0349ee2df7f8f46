"""For chapter 24: does it matter which pairs of a GEMM lie in one group of SMs?

The variants take their place in a wave from their SM's number. That is right only while
each pair lies on two SMs with numbers 2i and 2i+1, as it does on an empty card. So
none of these launches is dependent.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from warpbench.card import Card
from warpbench.studies.ablation import Edits
from warpbench.studies.gemm_variants import PAIR, Change, at_the_power_limit, line_up
from warpbench.suites.matmul import MATMUL
from warpbook.ops.matmul import OPERATOR
from warpbook.ops.matmul.fitted import Job
from warpbook.ops.matmul.fitted.plan import BAND_ROWS
from warpbook.runtime import CudaFile

WHEREABOUTS = CudaFile(
    Path(__file__).with_name("microkernels") / "whereabouts.cu", "whereabouts"
)
SIDE, IN_TURN = 4096, PAIR._replace(dependent=False)
BAND = BAND_ROWS // (PAIR.down * PAIR.m)  # pairs that are this far apart share A

Groups = Sequence[Sequence[int]]


def _clusters(blocks: int, card: Card) -> list[list[int]]:
    """For many clusters whose blocks each fill an SM, those SMs' numbers."""
    sms = torch.empty(2048, blocks, dtype=torch.int32, device=card.device)
    WHEREABOUTS[blocks].launch(sms.numel(), 32, sms, shared=card.arch.shared_bytes)
    return sms.tolist()


def groups_of(clusters: Groups, sms: int) -> list[list[int]]:
    """Pairs of SMs, largest group first. Two that met in a cluster share a group."""
    groups = [{pair} for pair in range(sms // 2)]
    for cluster in clusters:
        met = {sm // 2 for sm in cluster}
        joined = met.union(*(group for group in groups if group & met))
        groups = [joined, *(group for group in groups if not group & met)]
    return sorted(map(sorted, groups), key=lambda group: (-len(group), group))


def placed(groups: Groups, *, sharing_a: bool) -> Edits:
    """A group's pairs lie along a row of tiles, or else down a column."""
    pairs = [pair for group in groups for pair in group]
    places = sorted(range(len(pairs)), key=lambda i: i % BAND if sharing_a else i)
    table = ", ".join(
        str(place) for _, place in sorted(zip(pairs, places, strict=True))
    )
    lookup = f"""__constant__ int PLACES[] = {{{table}}};
    __device__ inline int my_place() {{
      int sm;
      asm("mov.u32 %0, %%smid;" : "=r"(sm));
      return PLACES[sm / 2];
    }}
    struct Sizes {{"""
    return ("struct Sizes {", lookup), (
        "me = blockIdx.x / Plan::CLUSTER",
        "me = my_place()",
    )


def study(card: Card) -> dict[str, Any]:
    """A ratio above 1 means faster than the default."""
    OPERATOR["wgmma_fitted"].require_arch(card.arch)
    if PAIR.last_width(Job(1, SIDE, SIDE, SIDE), card.sms) == PAIR.n:
        return {"skipped": f"The launch would not use every SM of {card.name}."}
    first_wave = _clusters(2, card)[: card.sms // 2]
    if any(left // 2 != right // 2 for left, right in first_wave):
        return {"skipped": f"{card.name} makes pairs of SMs that are not neighbours."}
    groups = groups_of(_clusters(4, card), card.sms)
    changes = {
        "default": Change(IN_TURN),
        "sharing_a": Change(IN_TURN, placed(groups, sharing_a=True)),
        "sharing_b": Change(IN_TURN, placed(groups, sharing_a=False)),
        "unchanged": Change(IN_TURN),
    }
    contestants = line_up(MATMUL, f"{SIDE}x{SIDE}x{SIDE}", changes, card)
    return {
        "group_sms": [2 * len(group) for group in groups],
        **at_the_power_limit(contestants, card),
    }
