"""For chapter 36: changes that aim at what limits the FP8 GEMM at the power limit."""

from typing import Any

from warpbench.card import Card
from warpbench.studies.gemm_variants import (
    EVICT_C,
    FIRST,
    SLEEPING,
    WARM_UP,
    Fp8Change,
    Launch,
    at_the_power_limit,
    line_up,
)
from warpbench.suites import suites
from warpbook.ops import operator

_MULTICAST = ".multicast::cluster{} [%0], [%1, {{%2, %3}}], [%4], %5{};"
_EVICT_B = (
    (_MULTICAST.format("", ""), _MULTICAST.format(".L2::cache_hint", f", {FIRST}")),
)


def changes_on(sms: int) -> dict[str, Fp8Change]:
    return {
        "default": Fp8Change(),
        "every_sm": Fp8Change(launch=Launch(blocks=sms // 2 * 2)),
        "read_ahead": Fp8Change(launch=Launch(read_ahead=True)),
        "evict_b": Fp8Change(_EVICT_B),
        "evict_c": Fp8Change(EVICT_C),
        "sleeping": Fp8Change(SLEEPING),
        "unchanged": Fp8Change(),
    }


def study(card: Card) -> dict[str, Any]:
    """A ratio above 1 means faster than the default."""
    operator("scaled_matmul")["wgmma_overlapped"].require_arch(card.arch)
    suite, changes = suites()["scaled_matmul"], changes_on(card.sms)
    figures: dict[str, Any] = {}
    for scales in ("tensor", "block"):
        contestants = line_up(suite, f"8192x8192x8192:{scales}", changes, card)
        # The first race warms the card up for the second.
        figures[scales] = at_the_power_limit(
            contestants, card, 0.5 if figures else WARM_UP
        )
    return figures
