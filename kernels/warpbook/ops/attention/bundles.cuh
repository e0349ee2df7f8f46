// An order for jobs that blocks take as they come free.
#pragma once
#include "types.cuh"

struct Place {
  int head, tile;
};

// [start:order]
// Job `index` of `heads` heads with `tiles` tiles each. Heads go in bundles of about
// four waves of jobs, whose K and V stay in L2. A bundle runs from its last tiles to
// its first, so that causal work ends with the shortest jobs.
__device__ inline Place place_of(unsigned index, unsigned heads, unsigned tiles) {
  constexpr unsigned BUNDLE_JOBS = 512;
  const unsigned bundle = max(BUNDLE_JOBS / tiles, 1u);
  const unsigned left = heads * tiles - 1 - index;  // jobs after this one
  const unsigned first = left / (bundle * tiles) * bundle,
                 within = left - first * tiles;
  const unsigned width = min(bundle, heads - first);
  return {int(first + within % width), int(within / width)};
}
// [end:order]
