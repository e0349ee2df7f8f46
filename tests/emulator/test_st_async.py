"""Two blocks swap values with `st.async`."""

import pytest
import torch

import warpbook
from warpbook.emulator import Report
from warpbook.runtime.arch import ARCHS
from warpbook.runtime.target import assume_arch

SWAP = """
#include "cluster.cuh"
#include "st_async.cuh"
__global__ void __cluster_dims__(2) swap(float4* values) {
  __shared__ float4 inbox[32];
  __shared__ Mbarrier full;
  if (threadIdx.x == 0) {
    full.init(1);
    full.arrive_expecting(sizeof(inbox));
    fence_mbarrier_init();
  }
  cluster_sync();
  float4& mine = values[blockIdx.x * 32 + threadIdx.x];
  store_in_block(cluster_rank() ^ 1, inbox[threadIdx.x], mine, full);
  full.wait(0);
  mine = inbox[threadIdx.x];
}"""


def swap(source):
    values = torch.arange(512.0).view(2, 2, 128)
    with assume_arch(ARCHS["sm_90a"]):
        warpbook.compile_cuda(source).launch(4, 32, values)
    return values


def test_the_values_change_places():
    assert swap(SWAP).equal(torch.arange(512.0).view(2, 2, 128).flip(1))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("full.wait(0);", "", "still in flight"),
        ("__cluster_dims__(2)", "__cluster_dims__(1)", "cluster of two blocks or more"),
        ("sizeof(inbox)", "2 * sizeof(inbox)", "still needs 512 bytes"),
    ],
)
def test_mistakes_are_reported(old, new, words):
    with pytest.raises(Report, match=words):
        swap(SWAP.replace(old, new))
