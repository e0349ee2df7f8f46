"""Running one function on one case in every way that has exposed a broken kernel."""

import functools
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Literal

import torch

from warpbook.check.compare import CheckError, compare, tensors_of
from warpbook.check.guards import GuardedMemory, storage_bytes
from warpbook.errors import ConstraintError, KernelError
from warpbook.ops.cases import Case, Data
from warpbook.ops.declaration import Operator
from warpbook.ops.quantized import Quantized
from warpbook.runtime.memory import allocating_with

SLOW_WORK_CYCLES = 2_000_000  # about a millisecond
SLOWER = (1, 8, 64)  # multiples of that, for a host that is slower still
IDLE_BYTES = 2**28  # the most GPU memory to keep from one check to the next

# "limit": wrong, as the kernel declares that it must be on this case.
# "refused": outside the constraints of a named kernel.
Status = Literal["passed", "failed", "limit", "refused", "skipped"]


@dataclass(frozen=True)
class Outcome:
    status: Status
    message: str = ""
    error: float = 0.0  # relative, in norm


def in_float64(args: tuple[Any, ...]) -> list[Any]:
    return [
        a.double() if isinstance(a, torch.Tensor) and a.is_floating_point() else a
        for a in args
    ]


def check_kernel(
    op: Operator, name: str | None, case: Case, dtype: torch.dtype, device: torch.device
) -> Outcome:
    """Checks a kernel through its public function. No name means the default."""
    limit = op[name].limit if name else None
    function = functools.partial(op.function, kernel=name)
    tolerance = op.tolerance_of(name, dtype)
    if case.gpu_only and device.type != "cuda":
        return Outcome("skipped", "Too large to emulate.")
    must_fail = limit is not None and case.name in limit.fails
    try:
        error = check_function(
            function, op.reference, case, dtype, device, tolerance, op.synchronises
        )
    except CheckError as failure:
        if limit and must_fail:
            return Outcome("limit", limit.text)
        return Outcome("failed", str(failure))
    except ConstraintError as refusal:
        # Every kernel must take its first case, so that none passes by refusing all.
        allowed = name is not None and case is not op.first_case(name)
        return Outcome("refused" if allowed else "failed", str(refusal))
    except KernelError as report:
        return Outcome("failed", str(report))
    except torch.OutOfMemoryError:
        status: Status = "skipped" if case.gpu_only else "failed"
        return Outcome(status, "The GPU ran out of memory.")
    finally:
        if device.type == "cuda" and torch.cuda.memory_reserved(device) > IDLE_BYTES:
            torch.cuda.empty_cache()  # a graph's memory is not reused until this
    if must_fail:
        return Outcome("failed", "This case should show the kernel's declared limit.")
    return Outcome("passed", error=error)


def check_function(
    function: Callable[..., Any],
    reference: Callable[..., Any],
    case: Case,
    dtype: torch.dtype,
    device: torch.device,
    tolerance: float = 1.0,
    synchronises: bool = False,
) -> float:
    """The largest relative error seen. Raises CheckError, or the emulator's report."""
    if case.ends:
        return _check_ends(function, reference, case, Data(dtype, device), tolerance)
    trial = _Trial(function, reference, case, dtype, device, tolerance)
    for seed, when in enumerate(["", "On a second call, with new values: "]):
        with _blamed_on(when):
            trial.guarded_call(seed)
    if device.type == "cuda":
        with _blamed_on("On a side stream: "):
            for times in SLOWER:
                if trial.on_side_stream(times * SLOW_WORK_CYCLES) or synchronises:
                    break
        if not synchronises:
            with _blamed_on("In a CUDA graph, replayed with new values: "):
                trial.in_graph(seed=1)
        trial.load(seed=1)
        with _blamed_on(f"Among {case.repeats} queued launches: "):
            trial.queued(seed=1)
    return trial.error


def _check_ends(
    function: Callable[..., Any],
    reference: Callable[..., Any],
    case: Case,
    data: Data,
    tolerance: float,
) -> float:
    args, outputs, ends = case.make(data), GuardedMemory(), case.ends or 0
    with allocating_with(outputs.empty):
        results = tensors_of(function(*args, **case.options))
    outputs.verify()
    if any(result.isnan().any() for result in results):
        raise CheckError("The result holds NaN. Outputs start as NaN: was all written?")

    cut = functools.partial(_ends_of, rows=args[0].shape[:1], ends=ends)
    expected = reference(*in_float64(tuple(map(cut, args))), **case.options)
    return compare(tuple(map(cut, results)), expected, 0 if case.exact else tolerance)


def _ends_of(value: Any, rows: tuple[int, ...], ends: int) -> Any:
    """The first and last rows of whatever has that many. Anything else stays whole."""
    if isinstance(value, Quantized) and value.shape[:1] == rows:
        cut = value.map(lambda tensor: _ends_of(tensor, rows, ends))
        return replace(cut, shape=(2 * ends, *value.shape[1:]))
    if torch.is_tensor(value) and value.shape[:1] == rows:
        return torch.cat([value[:ends], value[-ends:]])
    return value


@contextmanager
def _blamed_on(when: str) -> Iterator[None]:
    try:
        yield
    except CheckError as error:
        raise CheckError(f"{when}{error}") from None


class _Trial:
    """Two sets of values take turns in the same buffers, which shows a stale result."""

    def __init__(
        self,
        function: Callable[..., Any],
        reference: Callable[..., Any],
        case: Case,
        dtype: torch.dtype,
        device: torch.device,
        tolerance: float,
    ) -> None:
        self.values = [case.make(Data(dtype, device, seed)) for seed in (0, 1)]
        self.reference = functools.partial(reference, **case.options)
        self.tolerance = 0.0 if case.exact else tolerance
        self.repeats = case.repeats
        self.memory = GuardedMemory()
        self.args = [
            self._guarded(f"argument {i}", a) for i, a in enumerate(self.values[0], 1)
        ]
        self.function = functools.partial(function, **case.options)
        self.accepted: dict[int, tuple[torch.Tensor, ...]] = {}
        self.error = 0.0

    def _guarded(self, role: str, arg: Any) -> Any:
        copy = functools.partial(self.memory.copy_of, role)
        if isinstance(arg, Quantized):
            return arg.map(copy)
        return copy(arg) if torch.is_tensor(arg) else arg

    def call(self) -> tuple[torch.Tensor, ...]:
        return tensors_of(self.function(*self.args))

    def _inputs(self, seed: int) -> Iterator[tuple[int, torch.Tensor, torch.Tensor]]:
        for i, (arg, value) in enumerate(
            zip(self.args, self.values[seed], strict=True)
        ):
            if isinstance(arg, torch.Tensor | Quantized):
                for mine, new in zip(tensors_of(arg), tensors_of(value), strict=True):
                    yield i + 1, storage_bytes(mine), storage_bytes(new)

    def load(self, seed: int) -> None:
        for _, buffer, value in self._inputs(seed):
            buffer.copy_(value)

    def _judge(self, results: tuple[torch.Tensor, ...], seed: int) -> None:
        known = self.accepted.get(seed)
        if known is None or not all(map(torch.equal, results, known)):
            expected = self.reference(*in_float64(self.values[seed]))
            self.error = max(self.error, compare(results, expected, self.tolerance))
            self.accepted[seed] = tuple(result.clone() for result in results)

    def guarded_call(self, seed: int) -> None:
        self.load(seed)
        outputs = GuardedMemory()
        with allocating_with(outputs.empty):
            results = self.call()
        for number, buffer, value in self._inputs(seed):
            if not torch.equal(buffer, value):
                raise CheckError(f"Argument {number} was changed.")
        self.memory.verify()
        outputs.verify()
        self._judge(results, seed)

    def on_side_stream(self, cycles: int) -> bool:
        """The values arrive late, so work on any other stream reads the old ones.

        False if they arrived before the call returned: then a pass proves nothing.
        """
        self.load(seed=1)
        torch.cuda.synchronize()
        with torch.cuda.stream(_side_stream(torch.cuda.current_device())):
            torch.cuda._sleep(cycles)
            delay = torch.cuda.current_stream().record_event()
            self.load(seed=0)
            results = self.call()
            in_time = not delay.query()
            results = tuple(result.clone() for result in results)
        torch.cuda.synchronize()
        self._judge(results, seed=0)
        return in_time

    def in_graph(self, seed: int) -> None:
        graph = torch.cuda.CUDAGraph()
        # Not `torch.cuda.graph`, which also empties the allocator's cache each time.
        with torch.cuda.stream(_side_stream(torch.cuda.current_device())):
            graph.capture_begin()
            try:
                results = self.call()
            finally:
                with warnings.catch_warnings():  # an empty case launches nothing
                    warnings.filterwarnings("ignore", "The CUDA Graph is empty")
                    graph.capture_end()
        self.load(seed)
        graph.replay()
        self._judge(results, seed)

    def queued(self, seed: int) -> None:
        for results in [self.call() for _ in range(self.repeats)]:
            self._judge(results, seed)


@functools.cache
def _side_stream(device: int) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)
