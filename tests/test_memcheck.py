"""scripts/memcheck.py: which calls it makes. The sanitizer itself needs a GPU."""

import runpy
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch

import warpbook
from warpbook.files import checkout
from warpbook.ops import operator
from warpbook.ops.cases import Case, Data

SCRIPT = checkout() / "scripts/memcheck.py"
script = SimpleNamespace(**runpy.run_path(str(SCRIPT)))


@pytest.mark.parametrize("large", [False, True])
def test_every_kernel_of_the_card_meets_each_of_its_cases(large):
    planned = [
        (kernel.op, kernel.name, id(trial.case), trial.dtype)
        for trial in script.trials([], "sm_90a", large=large)
        for kernel in trial.kernels
    ]
    wanted = [
        (kernel.op, kernel.name, id(case), dtype)
        for kernel in warpbook.kernels()
        for case in operator(kernel.op).cases
        for dtype in kernel.dtypes
        if "sm_90a" in kernel.archs and case.takes(dtype)
        if large or not case.gpu_only
    ]
    assert len(planned) == len(wanted)
    assert set(planned) == set(wanted)


def test_a_kernel_that_refuses_a_case_is_not_counted(device):
    def scaled_by_blocks(data):
        return [warpbook.quantize(data.normal(16, 256), "e4m3", 128) for _ in range(2)]

    op, case = operator("scaled_matmul"), Case("blocks", scaled_by_blocks)
    trial = script.Trial(case, torch.bfloat16, [op["wgmma"], op["mma"]])
    assert script.run(trial, device) == [op["mma"]]


def test_only_a_view_with_gaps_is_given_room(device):
    data = Data(torch.bfloat16, device)
    whole, view = data.normal(9, 35), data.view((9, 35), (48, 1))
    before = view.clone()
    script.end_on_a_chunk([whole, view, None])
    assert [x.untyped_storage().nbytes() for x in (whole, view)] == [630, 848]
    assert view.equal(before)


@pytest.mark.gpu
@pytest.mark.skipif(not shutil.which(script.SANITIZER[0]), reason="needs the sanitizer")
def test_a_launch_under_the_sanitizer_frees_its_tensors():
    program = (
        "import torch, warpbook, weakref\n"
        "out = weakref.ref(warpbook.relu(torch.zeros(8, device='cuda')))\n"
        "assert out() is None"
    )
    command = [*script.SANITIZER, sys.executable, "-c", program]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs no GPU")
@pytest.mark.parametrize(
    ("op", "message"), [("add", "needs a GPU"), ("ad", "Did you mean 'add'?")]
)
def test_a_mistake_gets_one_line(op, message):
    done = subprocess.run([sys.executable, SCRIPT, op], capture_output=True, text=True)
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert message in line
