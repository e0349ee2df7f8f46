// One thread works out a block's jobs and posts them, so that no role that is short of
// registers has to keep the schedule in them.
#pragma once
#include "common.cuh"
#include "hopper/schedule.cuh"
#include "uniform.cuh"

struct JobRing {
  Job jobs[2];
  RingBarriers<2> barriers;

  template <typename Plan>
  __device__ void post(Mask mask, int batches, int heads, int bundle) {
    using Shape = Tile<Plan::WIDTH, 1, KEYS, 1, Plan::DOWN>;
    RingPosition<2> at;
    Schedule<Shape>{mask, batches, heads, bundle}.for_my_jobs([&](Job job) {
      if (Plan::DOWN > 1) job.top -= Plan::rank(0) * ROWS;
      barriers.empty[at.stage].wait(at.parity ^ 1);
      jobs[at.stage] = job;
      barriers.full[at.stage].arrive();
      at.advance();
    });
  }

  // Each thread that calls this is one of the ring's readers.
  template <typename Visit>
  __device__ void for_each(Visit visit) {
    bool last = false;
    for (unsigned i = 0; !last; ++i) {
      barriers.full[i % 2].wait(i / 2 % 2);
      visit(jobs[i % 2]);
      last = jobs[i % 2].last;
      barriers.empty[i % 2].arrive();
    }
  }
};
