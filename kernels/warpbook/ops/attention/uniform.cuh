// Values that are the same in every lane of a warp.
#pragma once

// Tells the compiler that a warp agrees on x, which may then be a uniform register.
__device__ inline int warp_uniform(int x) { return __shfl_sync(~0u, x, 0); }
