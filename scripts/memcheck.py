"""Calls every kernel that this GPU can run on each of its cases, under memcheck.

Needs a GPU, and `compute-sanitizer` on the PATH. Values are `warpbook check`'s concern.
Here each tensor is an allocation of its own, with no guard band to hide a stray read.
"""

import argparse
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch

from warpbook.errors import ConstraintError, UnavailableError, WarpbookError
from warpbook.ops import kernels, operator
from warpbook.ops.cases import Case, Data
from warpbook.ops.declaration import Kernel
from warpbook.runtime.target import default_device, target

SANITIZER = (
    *("compute-sanitizer", "--tool", "memcheck", "--error-exitcode", "1"),
    *("--report-api-errors", "no"),
    *("--show-backtrace", "device"),  # the host's keeps each launch's tensors alive
    *("--launch-timeout", "0"),  # or it gives up on a slow `import torch`
    *("--kernel-name-exclude", "kns=_ZN2at"),  # torch's, which make the inputs
)
UNPOOLED = {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}


class Trial(NamedTuple):
    """Kernels of one operator that take the same inputs."""

    case: Case
    dtype: torch.dtype
    kernels: list[Kernel]


def trials(ops: Sequence[str], arch: str, *, large: bool) -> Iterator[Trial]:
    for op in map(operator, ops or dict.fromkeys(k.op for k in kernels())):
        runnable = [k for k in op.kernels.values() if arch in k.archs]
        for case in op.cases:
            for dtype in filter(case.takes, op.dtypes):
                takers = [k for k in runnable if dtype in k.dtypes]
                if takers and (large or not case.gpu_only):
                    yield Trial(case, dtype, takers)


def end_on_a_chunk(args: Sequence[object]) -> None:
    """memcheck counts 16 bytes for a cp.async that is told to read fewer. So a view's
    storage may not end in the middle of a chunk. The emulator checks to the byte."""
    for arg in args:
        if isinstance(arg, torch.Tensor) and not arg.is_contiguous():
            storage = arg.untyped_storage()
            storage.resize_(storage.nbytes() + -storage.nbytes() % 16)


def run(trial: Trial, device: torch.device) -> list[Kernel]:
    """Returns the kernels that were called."""
    args, called = trial.case.make(Data(trial.dtype, device)), []
    end_on_a_chunk(args)
    for kernel in trial.kernels:
        function = operator(kernel.op).function
        try:
            function(*args, **trial.case.options, kernel=kernel.name)
        except ConstraintError:
            continue
        except UnavailableError as error:
            print(f"{kernel.op} {kernel.name} is left out. {error}")
            continue
        called.append(kernel)
    if device.type == "cuda":
        torch.cuda.synchronize()
    return called


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ops", nargs="*", metavar="OP", help="default: all")
    parser.add_argument(
        "--large", action="store_true", help="also the cases too large to emulate"
    )
    parser.add_argument("--watched", action="store_true", help=argparse.SUPPRESS)
    args, device = parser.parse_args(), default_device()
    try:
        todo = list(trials(args.ops, target(device).arch.name, large=args.large))
    except WarpbookError as error:
        sys.exit(str(error))
    if device.type != "cuda":
        sys.exit(
            "memcheck needs a GPU. Without one, `warpbook check` checks addresses."
        )
    if not shutil.which(SANITIZER[0]):
        sys.exit(f"{SANITIZER[0]} is not on the PATH. It comes with the CUDA toolkit.")
    if not args.watched:
        command = [*SANITIZER, sys.executable, *sys.argv, "--watched"]
        sys.exit(subprocess.run(command, env=os.environ | UNPOOLED).returncode)
    called = [(k.op, k.name) for trial in todo for k in run(trial, device)]
    print(f"{len(called):,} calls of {len(set(called))} kernels.")


if __name__ == "__main__":
    main()
