"""For chapter 24: what changes to the default GEMM save in cycles, and in time."""

import random
import statistics
from typing import Any, NamedTuple

from warpbench.card import Card
from warpbench.studies.gemm_variants import (
    EVICT_C,
    PAIR,
    SLEEPING,
    Change,
    at_the_power_limit,
    line_up,
)
from warpbench.suites.matmul import MATMUL
from warpbench.timer import Contestant
from warpbook.ops.matmul import OPERATOR
from warpbook.ops.matmul.fitted import Plan

SHORT_TURN, SHORT_TURNS = 0.002, 24  # seconds: too short for the clock to follow


def _after(old: str, more: str) -> tuple[str, str]:
    return old, f"{old} {more}"


_CONSUME = "Schedule<Plan, Plan::HOLDS>{size}.hand_to(consumer);"
_STAGGERED = (  # the second consumer starts a step late. Neither may stand by.
    (_CONSUME, f"if (consumer.me.index) named_barrier_sync(3, 256); {_CONSUME}"),
    _after(
        "meanwhile(step);",
        "if (is_first && step == 1 && index == 0) named_barrier_arrive(3, 256);",
    ),
)
_NO_LOADS = (  # the ring is filled once, and multiplied over and over
    _after(
        "shared.empty[at.stage].wait(at.parity ^ 1);",
        "if (task.number > 0 || i >= Plan::Tile::STAGES) { full.arrive(); continue; }",
    ),
)


class Race(NamedTuple):
    shape: str
    changes: dict[str, tuple[Any, ...]]  # the arguments of a Change


RACES = {
    "square": Race(
        "4096x4096x4096",
        {
            "default": (),
            "not_narrowed": (PAIR._replace(narrowing=False),),
            "neither": (PAIR._replace(narrowing=False, holding=False),),
            "no_look_ahead": (PAIR, (("Plan::HOLDS>{size}", "false>{size}"),)),
            "no_multicast": (PAIR._replace(down=1),),
            "staggered": (PAIR, _STAGGERED),
            "sleeping": (PAIR, SLEEPING),
            "evict_first": (PAIR, EVICT_C),
            "unchanged": (),
            "no_loads": (PAIR, _NO_LOADS, False),
        },
    ),
    # Both tiles make whole waves of this on 132 SMs.
    "even": Race(
        "8448x6144x8192", {"default": (), "large_tile": (Plan(256, 192, across=2),)}
    ),
}


def _at_one_clock(contestants: dict[str, Contestant], card: Card) -> dict[str, float]:
    """The default's time over each one's, which is then the ratio of their cycles."""
    laps, chance = [], random.Random(0)
    for _ in range(SHORT_TURNS):  # in new orders, since a turn feels the one before
        names = chance.sample(list(contestants), len(contestants))
        laps.append({n: contestants[n].turn(SHORT_TURN, card)[0] for n in names})
    return {
        name: statistics.median(lap["default"] / lap[name] for lap in laps)
        for name in contestants
    }


def _run(race: Race, card: Card) -> dict[str, Any]:
    changes = {name: Change(*arguments) for name, arguments in race.changes.items()}
    contestants = line_up(MATMUL, race.shape, changes, card)
    figures = at_the_power_limit(contestants, card)
    cycles = _at_one_clock(contestants, card)
    return {
        name: {**found, "ratio_at_one_clock": round(cycles[name], 4)}
        for name, found in figures.items()
    }


def study(card: Card) -> dict[str, Any]:
    """A ratio above 1 means faster than the default."""
    OPERATOR["wgmma_fitted"].require_arch(card.arch)
    return {name: _run(race, card) for name, race in RACES.items()}
