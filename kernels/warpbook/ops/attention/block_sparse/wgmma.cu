// Attention's wgmma_optimistic kernel on a block mask. What is new:
// - Blocks claim their jobs, the longest first, since the mask's rows differ.
// - The producers look each step's keys up in the row's list. The consumers never do.
#include "bundles.cuh"
#include "hopper/queue.cuh"
#include "lists.cuh"

// `first_key` is that of the list's `first()`.
struct ListedJob : ClaimedJob {
  int whole_steps;    // which need no mask, and for which `first_key` is no guide
  const int* blocks;  // null, if there are none
};

__device__ inline ListedJob warp_share(const ListedJob& job) {
  const Job& dense = job;
  return {{warp_share(dense)}, warp_uniform(job.whole_steps)};
}

template <typename Consumer>
__device__ inline void mask_scores(Consumer& c, const ListedJob& job, int step) {
  const Job& dense = job;
  if (step >= job.whole_steps) mask_scores(c, dense, step);
}

template <typename Tile>
struct ListedWork {
  static constexpr unsigned PER_BLOCK = BLOCK / Tile::KEYS;
  static_assert(BLOCK % Tile::KEYS == 0 && BLOCK == Tile::ROWS);
  using Job = ListedJob;
  Heads<int> lists;
  int key_count;

  __device__ unsigned count() const { return lists.batches * lists.heads * lists.rows; }

  // [start:job]
  __device__ Job job(unsigned index) const {
    const auto [flat, place] = place_of(index, lists.batches * lists.heads, lists.rows);
    const int batch = flat / lists.heads, head = flat % lists.heads;
    const int top = list_of(lists, batch, head, place * BLOCK).stand_in * BLOCK;
    const BlockList& list = list_of(lists, batch, head, top);
    // With no block, one step past the last key, where TMA loads zeros.
    if (list.count == 0) return {{{batch, head, top, key_count, 1}}};
    const int first_key = list.first() * BLOCK, steps = list.count * PER_BLOCK;
    const int whole_steps = list.whole * PER_BLOCK;
    return {{{batch, head, top, first_key, steps}}, whole_steps, list.blocks()};
  }

  __device__ Corner keys(const Job& job, unsigned step) const {
    const int first = job.blocks ? job.blocks[step / PER_BLOCK] * BLOCK : key_count;
    return {job.batch, int(first + step % PER_BLOCK * Tile::KEYS)};
  }
  // [end:job]
};

template <typename T, typename Tile, int HELD, int EARLY>
__global__ void __launch_bounds__(THREADS<Tile>, 1)
    block_sparse_attention_wgmma(const __grid_constant__ TensorMap q,
                                 const __grid_constant__ TensorMap k,
                                 const __grid_constant__ TensorMap v, Heads<T> out,
                                 float* lse, Mask mask, float scale, int group,
                                 Heads<int> lists, unsigned* claimed,
                                 const __grid_constant__ TensorMap out_map) {
  run_claiming_block<T, Tile, HELD, EARLY>(q, k, v, {out, lse}, mask, scale, group,
                                           out_map, claimed,
                                           ListedWork<Tile>{lists, mask.keys});
}
