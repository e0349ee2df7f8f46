"""The changes that the studies of the default GEMMs time must be the ones described."""

import re

import pytest
import torch

from warpbench.studies import fp8_changes, placement, small_changes
from warpbench.studies.gemm_variants import PAIR, Change, Launch
from warpbench.suite import Shape
from warpbench.suites.low_precision import operands as fp8_operands
from warpbook.check import compare
from warpbook.ops import operator
from warpbook.ops.cases import Data
from warpbook.ops.matmul.cases import operands
from warpbook.ops.matmul.fitted import Plan
from warpbook.runtime import Program, TensorMap
from warpbook.runtime.arch import ARCHS
from warpbook.runtime.launch import dry_run

ONE_TILE = Plan(64, 128, across=2, one_tile=True)


def data():
    return Data(torch.bfloat16, torch.device("cpu"))


def ptx_of(change, *args):
    with dry_run(ARCHS["sm_90a"]) as launches:
        change(*args)
    return launches[0].binary.ptx.read_text()


@pytest.mark.parametrize(
    ("plan", "name", "instruction"),
    [
        (PAIR, "head_start", "cp.async.bulk.prefetch"),
        (PAIR, "evict_c", "L2::cache_hint"),
        (ONE_TILE, "evict_c", "st.global.cs"),
    ],
    ids=str,
)
def test_a_change_adds_its_instruction(plan, name, instruction):
    changes, args = small_changes.changes_to(plan), operands(data(), 256, 256, 320)
    before, after = (ptx_of(changes[n], *args) for n in ("default", name))
    assert after.count(instruction) > before.count(instruction)


@pytest.mark.parametrize("name", ["head_start", "room_for_two"])
def test_a_changed_small_product_is_right(name):
    a, b = operands(data(), 64, 256, 6 * 64)
    product = small_changes.changes_to(ONE_TILE)[name](a, b)
    assert compare(product, a.double() @ b.double()) < 2**-8


@pytest.mark.parametrize("name", ["every_sm", "evict_b", "evict_c", "sleeping"])
def test_a_changed_fp8_product_is_right(name):
    op, args = (
        operator("scaled_matmul"),
        fp8_operands(data(), Shape((256,) * 3, "block")),
    )
    product = fp8_changes.changes_on(4)[name](*args)
    assert compare(product, op.reference(*args), op.tolerance_of(None, args[2])) < 2**-8


def test_a_launch_differs_only_as_asked(monkeypatch):
    seen = []
    monkeypatch.setattr(
        Program, "launch", lambda _, *a, **named: seen.append((a, named))
    )
    for launch in Launch(), Launch(read_ahead=True, blocks=6, shared=1024):
        Change(launch=launch)(*operands(data(), 256, 256, 64))
    found = [
        (args[0], {x.read_ahead for x in args if type(x) is TensorMap}, named["shared"])
        for args, named in seen
    ]
    assert found == [(2, {False}, 230_400), (6, {True}, 1024)]


def test_sms_that_met_in_clusters_make_a_group():
    clusters = [[0, 1, 6, 7], [2, 3, 4, 5], [6, 7, 10, 11]]
    assert placement.groups_of(clusters, 12) == [[0, 3, 5], [1, 2], [4]]


@pytest.mark.parametrize("sharing_a", [True, False])
def test_a_group_gets_one_row_or_one_column_of_tiles(sharing_a):
    groups = [list(range(first, 64, 8)) for first in (3, 1, 4, 0, 5, 7, 2, 6)]
    (_, lookup), _ = placement.placed(groups, sharing_a=sharing_a)
    places = list(map(int, re.search(r"= \{(.*?)\}", lookup)[1].split(",")))
    assert sorted(places) == list(range(64))
    for group in groups:
        columns, rows = zip(*(divmod(places[pair], 8) for pair in group), strict=True)
        assert len(set(rows if sharing_a else columns)) == 1
