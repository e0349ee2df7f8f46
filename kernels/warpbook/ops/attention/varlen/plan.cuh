// The tiles of a batch of packed sequences, as plan.cu lists them.
#pragma once
#include "bundles.cuh"
#include "problem.cuh"

// Its rows on the side that is tiled, and on the other: queries and keys, or the
// reverse. Rows that lie outside every sequence come as one whose other side is empty.
struct Sequence {
  int first, length, other_first, other_length;
};

// The band of one sequence. A `window` of 0 is none.
__device__ inline Mask mask_of(int queries, int keys, bool causal, int window) {
  const int high = causal ? keys - queries + 1 : keys;
  return {queries, keys, window ? high - window : -queries, high};
}

// [start:plan]
struct Plan {
  int tiles;
  unsigned claimed;  // 0, for a kernel whose blocks claim their jobs
  struct Entry {
    Sequence sequence;
    int start, count;  // of the sequence's own entries, which are all alike
    int number;        // of the sequence, in the order of memory: below N + 2
  };

  // They follow in memory, one for each tile.
  __device__ Entry* entries() const { return (Entry*)(this + 1); }

  struct Task {
    Sequence sequence;
    int head, tile, tiles;  // `tile` counts from the top of the sequence
  };

  // For an index below tiles * heads. A sequence's jobs are neighbours.
  __device__ Task job(unsigned index, unsigned heads) const {
    const auto [sequence, start, count, number] = entries()[index / heads];
    const auto [head, tile] = place_of(index - start * heads, heads, count);
    return {sequence, head, tile, count};
  }
};
// [end:plan]
