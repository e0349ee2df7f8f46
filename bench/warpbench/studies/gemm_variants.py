"""Hopper's default GEMMs with a small change, and a timing fine enough to judge one."""

import dataclasses
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from typing import Any, NamedTuple

import torch

from warpbench.card import Card
from warpbench.studies.ablation import Edits, edited
from warpbench.suite import Suite
from warpbench.timer import Contestant
from warpbench.tune import Task, inputs_for
from warpbook.check import compare
from warpbook.check.checker import in_float64
from warpbook.ops import operator
from warpbook.ops.matmul.fitted import Plan, using
from warpbook.ops.matmul.product import multiply
from warpbook.ops.quantize import Quantized
from warpbook.ops.scaled_matmul.problem import Problem
from warpbook.runtime import CudaFile, TensorMap, empty

# In seconds. A turn is one whole swing of the clock, whose first few are the widest.
WARM_UP, SETTLING, TURN = 2.5, 0.1, 1.0

PAIR = Plan(128, 256, down=2)

FIRST = "0x12F0000000000000"  # the policy "evict first", in CUTLASS's encoding
_STORE = '3d.global.shared::cta.bulk_group{} "\n        "[%0, {{%2, %3, %4}}], [%1]{};'
EVICT_C = ((_STORE.format("", ""), _STORE.format(".L2::cache_hint", f", {FIRST}")),)
SLEEPING = (("p, [%1], %2;", "p, [%1], %2, 10000000;"),)  # nanoseconds, at most


class Launch(NamedTuple):
    """What is to differ from the launch that a kernel's host function makes."""

    read_ahead: bool = False  # for every tensor map
    blocks: int | None = None
    shared: int | None = None

    def of(self, code: CudaFile) -> Any:
        return _Relaunched(code, self)


class _Relaunched:
    def __init__(self, code: CudaFile, changes: Launch) -> None:
        self.code, self.changes = code, changes

    def __getitem__(self, instance: Any) -> Any:
        read_ahead, blocks, room = self.changes

        def launch(grid: Any, block: int, *args: Any, shared: int, **rest: Any) -> None:
            passed = [
                x._replace(read_ahead=True)
                if read_ahead and type(x) is TensorMap
                else x
                for x in args
            ]
            self.code[instance].launch(
                blocks or grid, block, *passed, shared=room or shared, **rest
            )

        return SimpleNamespace(launch=launch)


AS_USUAL = Launch()


class Change:
    """The kernel that runs this plan, with these edits. Call it as `torch.matmul`."""

    def __init__(
        self,
        plan: Plan = PAIR,
        edits: Edits = (),
        is_right: bool = True,
        launch: Launch = AS_USUAL,
    ) -> None:
        name = "wgmma_one_tile" if plan.one_tile else "wgmma_fitted"
        code = launch.of(edited("matmul", name, edits))
        self.kernel = dataclasses.replace(operator("matmul")[name], code=code)
        self.plan, self.is_right = plan, is_right

    def __call__(self, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        with using(self.plan):
            return multiply(self.kernel, a, b, None, None)


class Fp8Change:
    """wgmma_overlapped with these edits, for an N that is a multiple of 8."""

    is_right = True

    def __init__(self, edits: Edits = (), launch: Launch = AS_USUAL) -> None:
        self.kernel = operator("scaled_matmul")["wgmma_overlapped"]
        self.code = launch.of(edited(self.kernel.op, self.kernel.name, edits))

    def __call__(self, a: Quantized, b: Quantized, dtype: torch.dtype) -> torch.Tensor:
        (m, k), n = a.shape, b.shape[0]
        p = Problem(a, b, empty((m, n), dtype, a.device), m, n, k)
        self.kernel.host(self.code, p)
        return p.c


Changes = Mapping[str, Change | Fp8Change]


def line_up(
    suite: Suite, shape: str, changes: Changes, card: Card
) -> dict[str, Contestant]:
    """The suite's first baseline, and then the changes, each checked."""
    inputs = inputs_for(Task(suite, suite.parse(shape), torch.bfloat16), card)
    op = operator(suite.op)
    with ThreadPoolExecutor() as pool:  # the first call compiles
        products = pool.map(lambda change: change(*inputs[0]), changes.values())
        expected = op.reference(*in_float64(inputs[0]))
        for change, product in zip(changes.values(), products, strict=True):
            if change.is_right:
                compare(product, expected, op.tolerance_of(None, torch.bfloat16))
    functions: dict[str, Callable[..., Any]]
    functions = {"baseline": suite.baselines[0].function, **changes}
    return {name: Contestant(f, inputs) for name, f in functions.items()}


def at_the_power_limit(
    contestants: Mapping[str, Contestant], card: Card, warm_up: float = WARM_UP
) -> dict[str, dict[str, float]]:
    """One turn each. A ratio above 1 means faster than the one named "default"."""
    contestants["baseline"].turn(warm_up, card)
    seconds = {}
    for name, contestant in contestants.items():
        contestant.turn(SETTLING, card)
        seconds[name] = contestant.turn(TURN, card)[0]
    return {
        name: {"us": round(time * 1e6, 2), "ratio": round(seconds["default"] / time, 4)}
        for name, time in seconds.items()
    }
