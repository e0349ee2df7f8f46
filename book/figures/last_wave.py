"""Chapter 24, from its narrow last wave on."""

from typing import Any, NamedTuple

import torch
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from figures import limits
from warpbench import reference, views
from warpbench.studies.gemm_variants import PAIR
from warpbench.studies.wgmma_variants import edited
from warpbench.suites.matmul import MATMUL
from warpbook import style
from warpbook.ops.matmul.fitted import Job, Plan
from warpbook.ops.matmul.fitted.launch import block_of
from warpbook.runtime import Matrix, Program
from warpbook.runtime.arch import ARCHS
from warpbook.runtime.target import assume_arch

SMS = 132

_RECORD_TILES = """
struct Recorder {
  Matrix<int> tiles;
  template <int WIDTH>
  __device__ void take(Task task) {
    if (lane_index() > 0) return;
    int* tile = &tiles(blockIdx.x, 3 * task.number);
    tile[0] = task.corner.row, tile[1] = task.corner.col, tile[2] = WIDTH;
  }
};
template <typename Plan>
__global__ void __cluster_dims__(Plan::CLUSTER)
    record(Matrix<int> tiles, int m, int n) {
  Recorder recorder{tiles};
  Schedule<Plan, true>{{1, m, n, DEPTH, 1}}.hand_to(recorder);
}
"""


class BlockTile(NamedTuple):
    wave: int
    row: int
    col: int
    width: int


def tiles_of(plan: Plan, job: Job, sms: int) -> list[BlockTile]:
    """Every block's tiles, as wgmma_fitted's own schedule deals them out."""
    hook, hopper = '#include "schedule.cuh"', ARCHS["sm_90a"]
    source = edited("wgmma_fitted", ((hook, hook + _RECORD_TILES),)).source
    block = block_of(plan, "nt", hopper.shared_bytes, False, plan.last_width(job, sms))
    tiles = torch.zeros(sms, plan.waves(job, sms) + 1, 3, dtype=torch.int32)
    with assume_arch(hopper):
        program = Program(source, f"record<{block.plan}>")
        program.launch(sms, 32, Matrix(tiles.flatten(1)), job.m, job.n)
    return [
        BlockTile(wave, *tile)
        for mine in tiles.tolist()
        for wave, tile in enumerate(mine)
        if tile[2]
    ]


def cuts() -> Figure:
    figure, job = style.figure(3.9), Job(1, 4096, 3584, 4096)
    plans = {"As the tiles fall": PAIR._replace(narrowing=False), "Cut afresh": PAIR}
    waves = PAIR.waves(job, SMS)
    for axes, (title, plan) in zip(figure.subplots(1, 2), plans.items(), strict=True):
        tiles = tiles_of(plan, job, SMS)
        for wave, row, col, width in tiles:
            colour = style.COLOURS[wave]
            if row % (height := 2 * plan.m) == 0:
                look: dict[str, Any] = {"fc": (colour, 0.25), "ec": colour, "lw": 0.6}
                axes.add_patch(Rectangle((col, row), width, height, **look))
        last = [tile for tile in tiles if tile.wave == waves - 1]
        axes.set(xlim=(0, job.n), ylim=(job.m, 0), aspect=1, xticks=[], yticks=[])
        axes.set_title(title)
        axes.set_xlabel(f"Last wave: {len(last) // 2} pairs, {last[0].width} wide")
    keys = [
        Patch(fc=(colour, 0.25), ec=colour, label=f"wave {wave}")
        for wave, colour in enumerate(style.COLOURS[:waves])
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys))
    return figure


_CHANGES = {
    "square/unchanged": "Nothing changed (the control)",
    "square/not_narrowed": "Last wave not narrowed",
    "square/neither": "Nor outputs held",
    "square/no_look_ahead": "Each tile found when it is due",
    "square/no_multicast": "No multicast",
    "even/large_tile": "256 × 192, on a shape that it fits",
    "square/staggered": "Consumers a step apart",
    "square/sleeping": "Waits that sleep longer",
    "square/evict_first": "C evicted first from L2",
    "square/no_loads": "No loads, and wrong results",
}
_MEASURES = {
    "ratio_at_one_clock": ("at one clock", style.ORANGE),
    "ratio": ("at the power limit", style.BLUE),
}


def changes() -> Figure:
    figure = style.figure(4.4)
    axes = figure.subplots()
    for i, (measure, (name, colour)) in enumerate(_MEASURES.items()):
        ratios = [reference.figure(f"power_ablation/{c}/{measure}") for c in _CHANGES]
        gains = [100 * (ratio - 1) for ratio in ratios]
        places = [y + 0.4 * i - 0.2 for y in range(len(gains))]
        bars = axes.barh(places, gains, 0.38, color=colour, label=name)
        texts = [f"{gain:+.1f}%".replace("-", "−") for gain in gains]
        axes.bar_label(bars, texts, padding=3, size=8)
    axes.set_yticks(range(len(_CHANGES)), list(_CHANGES.values()))
    axes.axvline(0, color=style.INK, lw=0.8)
    axes.invert_yaxis()
    axes.use_sticky_edges = False
    axes.margins(x=0.15, y=0.02)
    axes.set_xlabel("Change in speed, %")
    figure.legend(loc="outside upper right", ncols=2)
    return figure


def profile() -> str:
    return limits.table(
        "large_gemm",
        *("cycles", "tensor_percent", "instructions"),
        *("l2_sectors_for_sms", "dram_read_bytes"),
    )


def tensor_percent() -> float:
    return limits.reading("large_gemm", "tensor_percent")


def headline_mean() -> float:
    return views.geomean(views.headline(MATMUL, reference.record("matmul")))
