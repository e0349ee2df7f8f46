"""The tile and the cluster with which Hopper's FP8 kernels meet a product."""

from typing import NamedTuple

from warpbook.ops.matmul.fitted import plan as fitted
from warpbook.ops.matmul.problem import Tile
from warpbook.ops.quantized import Quantized
from warpbook.ops.scaled_matmul.problem import STEP, is_by_column
from warpbook.runtime import target

WIDE, NARROW = Tile(128, 256, STEP, stages=4), Tile(128, 128, STEP, stages=5)
LEAST_STEPS = 4  # that a part of K must have, to be worth the meeting


class Plan(NamedTuple):
    """As ScaledPlan in scaled_ring.cuh."""

    tile: Tile
    cluster: int
    stepwise: bool
    by_column: bool
    deep: int = 1

    def __str__(self) -> str:
        rest = ", ".join(map(str, self[1:])).lower()
        return f"ScaledPlan<{self.tile}, {rest}>"


def choose_plan(a: Quantized, b: Quantized) -> Plan:
    by_column = is_by_column(b)
    stepwise = a.scales.shape[1] > 1 or not (by_column or b.scales.numel() == 1)
    (m, k), n = a.shape, b.shape[0]
    job, sms = fitted.Job(1, m, n, k), target(a.device).sms

    def waves(tile: Tile, down: int = 1, deep: int = 1) -> int:
        return fitted.Plan(tile.m, tile.n, down=down, deep=deep).waves(job, sms)

    # Narrow tiles cost more for each output, but may leave fewer SMs idle.
    if job.m > WIDE.m and 1.6 * waves(WIDE, down=2) < waves(NARROW):
        return Plan(WIDE, 2, stepwise, by_column)
    for deep in 8, 4, 3, 2:
        if (
            deep * LEAST_STEPS * STEP <= job.k
            and deep <= sms
            and waves(NARROW, deep=deep) == 1
        ):
            return Plan(NARROW, 1, stepwise, by_column, deep)
    return Plan(NARROW, 1, stepwise, by_column)
