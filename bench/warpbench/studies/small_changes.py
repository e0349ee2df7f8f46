"""For chapter 25: changes that aim at what limits the five small products."""

from typing import Any

import torch

from warpbench.card import Card
from warpbench.studies.gemm_variants import (
    EVICT_C,
    WARM_UP,
    Change,
    Launch,
    at_the_power_limit,
    line_up,
)
from warpbench.suites.matmul import AWKWARD, MATMUL
from warpbench.tune import Task
from warpbook.ops.matmul import OPERATOR
from warpbook.ops.matmul.fitted import Plan, candidates
from warpbook.runtime import target

HALF = 113 * 1024  # bytes of shared memory, with which two blocks fit an SM

_LONGER = (("min(my.steps, head_start)", "min(my.steps, 2 * head_start)"),)
_WAIT = "wait_for_previous_kernel();\n    }"
_SECOND_STEP = (
    (
        _WAIT,
        f"""Storage::A::prefetch(a, task.batch, row, (task.first_step + 1) * DEPTH);
        B::prefetch(b_map, task.batch, col, (task.first_step + 1) * DEPTH); {_WAIT}""",
    ),
)
_STREAMING = (
    (
        "store_vector(to, load_vector<CHUNK<T>>(outputs.at(top + i, x)));",
        "__stcs((uint4*)to, *(uint4*)outputs.at(top + i, x));",
    ),
)
_REFILL = "if (step >= Storage::STAGES) shared"
_ROOM_FOR_TWO = (  # the next kernel may move in once the last load is due
    ("ROOM = ROOM_;", f"ROOM = {HALF};"),
    ("  let_next_kernel_start();\n", ""),
    (_REFILL, f"if (step == my.steps - 1) let_next_kernel_start(); {_REFILL}"),
)


def changes_to(plan: Plan) -> dict[str, Change]:
    changes = {
        "default": Change(plan),
        "head_start": Change(plan, _LONGER if plan.one_tile else _SECOND_STEP),
        "read_ahead": Change(plan, launch=Launch(read_ahead=True)),
        "evict_c": Change(plan, _STREAMING if plan.one_tile else EVICT_C),
    }
    if plan.one_tile:  # the others' tiles would have a ring of two stages
        changes["room_for_two"] = Change(
            plan, _ROOM_FOR_TWO, launch=Launch(shared=HALF)
        )
    return changes | {"unchanged": Change(plan)}


def study(card: Card) -> dict[str, Any]:
    """Each shape keeps the rule's plan. A ratio above 1 means faster."""
    OPERATOR["wgmma_fitted"].require_arch(card.arch)
    figures: dict[str, Any] = {}
    for shape in AWKWARD:
        job = Task(MATMUL, MATMUL.parse(shape), torch.bfloat16).job
        plan = candidates("wgmma_fitted", job, target(card.device))[0]
        contestants = line_up(MATMUL, shape, changes_to(plan), card)
        # Each race warms the card up for the next.
        figures[shape] = at_the_power_limit(
            contestants, card, 0.5 if figures else WARM_UP
        )
    return figures
