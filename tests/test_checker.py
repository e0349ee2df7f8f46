"""The checker must reject each of these wrong implementations of `2 * x`."""

import ctypes
import gc
import time
import weakref

import pytest
import torch

from warpbook.check import CheckError, check_function, check_kernel, compare
from warpbook.check.checker import IDLE_BYTES
from warpbook.ops import operator
from warpbook.ops.cases import Case
from warpbook.runtime import empty

CASE = Case("ragged", lambda data: (data.normal(1001),))


def double(x):
    return 2 * x


def output(x):
    return empty(tuple(x.shape), x.dtype, x.device)


def right(x):
    return torch.mul(x, 2, out=output(x))


def dropped_tail(x):
    out = output(x)
    out[:1000] = 2 * x[:1000]
    return out


def clobbered_input(x):
    return output(x).copy_(x.mul_(2))


def overrun(x):
    out = right(x)
    if out.is_cuda:
        pytest.skip("writes through a host pointer")
    ctypes.memset(out.data_ptr() + out.nbytes, 0, 2)
    return out


def one_bad_element(x):
    out = right(x)
    out[500] += 0.1
    return out


def cached():
    answers = []
    return lambda x: answers[0] if answers else answers.append(right(x)) or answers[0]


def wrong_at_first():
    calls = []
    return lambda x: right(x) + (calls.append(1) or len(calls) == 1)


def test_a_right_answer_passes(device):
    assert check_function(right, double, CASE, torch.float16, device) == 0


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (torch.zeros_like, "elements are wrong"),
        (dropped_tail, r"\[1000\], is nan"),
        (clobbered_input, "Argument 1 was changed"),
        (overrun, "2 bytes were written after"),
        (one_bad_element, r"1 of 1,001 .* \[500\]"),
        (lambda x: (2 * x).bfloat16().half(), "elements are wrong"),
        (lambda x: (2 * x)[:, None], "Got shape"),
        (lambda x: None, "expected a tensor"),
        (cached(), "second call"),
        (wrong_at_first(), "elements are wrong"),
    ],
)
def test_a_wrong_answer_is_rejected(function, words, device):
    with pytest.raises(CheckError, match=words):
        check_function(function, double, CASE, torch.float16, device)


def test_zeros_do_not_pass_for_a_wide_softmax():
    reference = torch.randn(393_216, dtype=torch.float64).softmax(0)
    assert compare(reference.bfloat16(), reference) > 0
    with pytest.raises(CheckError):
        compare(torch.zeros_like(reference).bfloat16(), reference)


def test_a_small_bias_everywhere_is_rejected():
    reference = torch.rand(4096, dtype=torch.float64) + 1
    with pytest.raises(CheckError, match="together they are off"):
        compare((reference * (1 + 2**-11)).half(), reference)


def test_a_case_too_large_for_its_reference_still_shows_an_unwritten_row(device):
    case = Case("rows", lambda data: (data.normal(1001),), ends=2)

    def hole(x):
        out = output(x)
        out[:500], out[501:] = 2 * x[:500], 2 * x[501:]
        return out

    assert check_function(right, double, case, torch.float16, device) == 0
    for function in (hole, dropped_tail, torch.zeros_like):
        with pytest.raises(CheckError):
            check_function(function, double, case, torch.float16, device)


@pytest.mark.parametrize("gpu_only", [False, True])
def test_running_out_of_memory_is_never_a_pass(gpu_only, device):
    def make(data):
        raise torch.OutOfMemoryError

    case = Case("huge", make, gpu_only=gpu_only)
    outcome = check_kernel(operator("matmul"), None, case, torch.float16, device)
    assert outcome.status == ("skipped" if gpu_only else "failed")


@pytest.mark.gpu
@pytest.mark.parametrize("host_seconds", [0, 0.01])
def test_work_on_another_stream_is_rejected(device, host_seconds):
    elsewhere = torch.cuda.Stream()

    def escaped(x):
        time.sleep(host_seconds)
        out = output(x)
        torch.cuda.default_stream().synchronize()
        with torch.cuda.stream(elsewhere):
            torch.mul(x, 2, out=out)
        elsewhere.synchronize()
        return out

    with pytest.raises(CheckError, match="side stream"):
        check_function(escaped, double, CASE, torch.float16, device)


@pytest.mark.gpu
def test_checks_do_not_pile_up_their_graphs_memory(device):
    op = operator("add")
    torch.cuda.empty_cache()
    before = torch.cuda.memory_reserved(device)
    for _ in range(200):  # each graph takes 2 MiB at the least
        outcome = check_kernel(op, None, op.cases[0], torch.float16, device)
        assert outcome.status == "passed", outcome.message
    assert torch.cuda.memory_reserved(device) <= max(before, IDLE_BYTES)


@pytest.mark.parametrize("ends", [None, 2])
def test_a_check_frees_its_inputs_without_the_garbage_collector(ends):
    """The largest cases fill a card, so the next one must find it empty."""
    made = []

    def make(data):
        x = data.normal(8, 16)
        made.append(weakref.ref(x))
        return (x,)

    case = Case("any", make, ends=ends)
    gc.disable()
    try:
        check_function(right, double, case, torch.float16, torch.device("cpu"))
        assert made and all(ref() is None for ref in made)
    finally:
        gc.enable()
