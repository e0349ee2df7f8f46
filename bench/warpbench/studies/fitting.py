"""What each of wgmma_fitted's choices is worth, on a shape where it should matter."""

import functools
import statistics
from typing import Any, NamedTuple

import torch

from warpbench.card import Card
from warpbench.studies.ablation import Edits
from warpbench.studies.gemm_variants import FIRST, Change
from warpbench.suite import Suite
from warpbench.suites.matmul import GELU, MATMUL
from warpbench.timer import Contestant
from warpbench.tune import Task, inputs_for, with_plan
from warpbook.check import compare
from warpbook.check.checker import in_float64
from warpbook.ops.matmul import OPERATOR
from warpbook.ops.matmul.fitted import Plan

OneTile = functools.partial(Plan, one_tile=True)

NO_HEAD_START = (("min(my.steps, head_start)", "0"),)
# B's lines are to be the first that L2 evicts.
EVICT_FIRST = (
    *NO_HEAD_START,
    (
        "stage.b.start_load(b, my.batch, my.origin.col, k0, full);",
        """asm volatile(
        "cp.async.bulk.tensor.3d.shared::cta.global.mbarrier::complete_tx::bytes"
        ".L2::cache_hint [%0], [%1, {%3, %4, %5}], [%2], %6;"
        :: "r"(shared_address(&stage.b)), "l"(&b), "r"(shared_address(&full)), "r"(k0),
        "r"(my.origin.col), "r"(my.batch), "l"("""
        f'{FIRST}) : "memory");',
    ),
)


class Edited(NamedTuple):
    """wgmma_one_tile with its source changed."""

    plan: Plan
    edits: Edits


class Race(NamedTuple):
    suite: Suite
    shape: str
    plans: dict[str, Plan | Edited]
    turn: float = 0.05  # seconds. Work at the power limit needs longer.
    rotations: int = 1  # times as many sets of buffers as a suite would use


_HELD = Plan(128, 192, down=2, narrowing=False)
_ORDERS: dict[str, Plan | Edited] = {
    "together": Plan(128, 192, down=2, holding=False, narrowing=False),
    "ping_pong": Plan(128, 192, down=2, ping_pong=True),
}
_HINTS: dict[str, Plan | Edited] = {
    "plain": Edited(OneTile(128, 64, across=2), NO_HEAD_START),
    "evict_first": Edited(OneTile(128, 64, across=2), EVICT_FIRST),
}

RACES = {
    "small": Race(
        MATMUL,
        "1024x1024x1024",
        {
            "128x256": Plan(128, 256),
            "128x128": Plan(128, 128),
            "64x128": Plan(64, 128),
            "64x64": Plan(64, 64),
            "64x32": Plan(64, 32),
            "in_turn": Plan(64, 128, dependent=False),
        },
    ),
    "thin": Race(
        MATMUL, "16x14336x4096", {f"{m}x64": Plan(m, 64) for m in (128, 64, 16)}
    ),
    "wide": Race(
        MATMUL,
        "16x14336x4096",
        {
            "16x128": OneTile(16, 128),
            "16x112": OneTile(16, 112),
        },
    ),
    "tall": Race(
        MATMUL,
        "300x4096x4096",
        {
            "upright": OneTile(128, 104),
            "swapped": OneTile(152, 64, swapped=True),
            "sharing_a": OneTile(160, 64, across=2, swapped=True),
            "sharing_b": OneTile(152, 64, down=2, swapped=True),
        },
        0.5,
    ),
    "sharing": Race(
        MATMUL,
        "1024x1024x1024",
        {
            "alone": OneTile(64, 128),
            "sharing_a": OneTile(64, 128, across=2),
            "sharing_b": OneTile(64, 128, down=2),
            "no_head_start": Edited(OneTile(64, 128, across=2), NO_HEAD_START),
            "split": OneTile(128, 128, deep=2),
        },
        0.5,
    ),
    "hint": Race(MATMUL, "128x8192x8192", _HINTS, 0.25),
    "hint_cold": Race(MATMUL, "128x8192x8192", _HINTS, 0.25, rotations=12),
    "deep": Race(
        MATMUL,
        "64x1024x16384",
        {
            "whole": Plan(64, 64),
            "narrow": Plan(64, 32),
            "cluster": Plan(64, 64, deep=4),
            "four_parts": Plan(64, 64, parts=4),
            "eight_parts": Plan(64, 64, parts=8),
        },
    ),
    "plain": Race(MATMUL, "16384x3072x768", _ORDERS | {"held": _HELD}, 0.5),
    "gelu": Race(GELU, "16384x3072x768", _ORDERS, 0.5),
}


def _run(race: Race, card: Card) -> dict[str, float]:
    """Microseconds for each plan, and for the suite's first baseline."""
    suite = race.suite
    task = Task(suite, suite.parse(race.shape), torch.bfloat16)
    inputs = [args for _ in range(race.rotations) for args in inputs_for(task, card)]
    expected = OPERATOR.reference(*in_float64(inputs[0]), **suite.options)
    contestants = {"baseline": Contestant(suite.baselines[0].function, inputs)}
    for name, plan in race.plans.items():
        if isinstance(plan, Edited):
            function = Change(plan.plan, plan.edits)
        else:
            function = with_plan(plan, "wgmma_fitted", **suite.options)
        contestants[name] = Contestant(function, inputs)
        compare(contestants[name].results[0], expected)
    contestants["baseline"].turn(race.turn, card)
    turns: dict[str, list[float]] = {name: [] for name in contestants}
    for name in [*contestants, *reversed(contestants)]:
        turns[name].append(contestants[name].turn(race.turn, card)[0])
    return {name: round(statistics.mean(t) * 1e6, 2) for name, t in turns.items()}


def study(card: Card) -> dict[str, Any]:
    OPERATOR["wgmma_fitted"].require_arch(card.arch)
    return {name: _run(race, card) for name, race in RACES.items()}
