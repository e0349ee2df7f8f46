// The shared memory between producers and consumers, and each side's hold on it.
#pragma once
#include "loads.cuh"
#include "uniform.cuh"

// A ring for K, or one for V.
template <typename T, typename Tile>
struct Ring {
  KeyRows<T, Tile> stages[Tile::STAGES];
  Mbarrier full[Tile::STAGES];   // the producer's arrival, and the stage's bytes
  Mbarrier empty[Tile::STAGES];  // one arrival from each consumer warp

  __device__ void init() {
    for (Mbarrier& barrier : full) barrier.init(1);
    for (Mbarrier& barrier : empty) barrier.init(Tile::WARPS);
  }

  // [start:fill]
  // The whole life of one producer thread. `group` query heads share a head of `map`.
  template <typename Schedule>
  __device__ void fill(const Schedule& schedule, const TensorMap& map, int group) {
    RingPosition<Tile::STAGES> at;
    schedule.for_my_jobs([&](const Job& job) {
      const int head = job.head / group;
#pragma unroll 1
      for (int step = 0; step < job.steps; ++step, at.advance()) {
        empty[at.stage].wait(at.parity ^ 1);
        start_load(stages[at.stage], full[at.stage], map, job.batch, head,
                   job.first_key + step * Tile::KEYS);
      }
    });
  }
  // [end:fill]
};

// A consumer warp's place in a ring.
template <typename T, typename Tile>
struct RingReader {
  Ring<T, Tile>& ring;
  RingPosition<Tile::STAGES> at;

  __device__ KeyRows<T, Tile>& wait() {
    ring.full[at.stage].wait(at.parity);
    return ring.stages[at.stage];
  }

  __device__ void release() {
    if (lane_index() == 0) ring.empty[at.stage].arrive();
    at.advance();
  }
};

// Each consumer has a slot for its queries, in which its job arrives too.
template <typename T, typename Tile, typename Job = ::Job>
struct QuerySlots {
  QueryRows<T, Tile> rows[Tile::CONSUMERS];
  Job jobs[Tile::CONSUMERS];
  Mbarrier full[Tile::CONSUMERS];   // the producer's arrival, and the rows' bytes
  Mbarrier empty[Tile::CONSUMERS];  // one arrival from each of the consumer's warps

  __device__ void init() {
    for (Mbarrier& barrier : full) barrier.init(1);
    for (Mbarrier& barrier : empty) barrier.init(4);
  }

  template <typename Schedule>
  __device__ void fill(const Schedule& schedule, const TensorMap& map) {
    int parity = 0;
    schedule.for_my_jobs([&](Job job) {
#pragma unroll 1
      for (int i = 0; i < Tile::CONSUMERS; ++i, job.top += WARPGROUP_ROWS) {
        empty[i].wait(parity ^ 1);
        jobs[i] = job;
        start_load(rows[i], full[i], map, job.batch, job.head, job.top);
      }
      parity ^= 1;
    });
  }
};

// This warp's share of its consumer's job. A job with more fields has an overload.
__device__ inline Job warp_share(const Job& job) {
  return {job.batch,
          job.head,
          warp_uniform(job.top + warp_index() % 4 * WARP_ROWS),
          warp_uniform(job.first_key),
          warp_uniform(job.steps),
          bool(warp_uniform(job.last))};
}

template <typename T, typename Tile, typename Job = ::Job>
struct QueryReader {
  QuerySlots<T, Tile, Job>& slots;
  const int consumer;
  int parity = 0;

  __device__ QueryRows<T, Tile>& rows() { return slots.rows[consumer]; }

  // The next job, with `top` at this warp's first query.
  __device__ Job wait() {
    slots.full[consumer].wait(parity);
    return warp_share(slots.jobs[consumer]);
  }

  __device__ void release() {
    __syncwarp();  // every lane has read the job
    if (lane_index() == 0) slots.empty[consumer].arrive();
    parity ^= 1;
  }
};
