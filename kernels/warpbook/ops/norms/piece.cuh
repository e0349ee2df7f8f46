// A block's piece of a long row, which TMA brings into shared memory in one copy.
// A cluster has a row, and its blocks have equal pieces. ops/pieces.py sizes them.
#pragma once
#include "bulk.cuh"
#include "floats.cuh"
#include "row.cuh"
#include "st_async.cuh"

// Layout is a RowLayout, whose VECTORS is the most that a thread has. Every thread of
// the launch makes one Piece, calls `wait`, and then reduces REDUCTIONS times.
template <typename T, typename Layout, int REDUCTIONS = 1>
struct Piece {
  static constexpr int N = CHUNK<T>, LINE = 8 * N;  // elements in 16 and 128 bytes
  static constexpr int THREADS = Layout::THREADS, CLUSTER = Layout::CLUSTER;
  static constexpr int WARPS = CLUSTER * THREADS / WARP_SIZE;  // that share the row
  static_assert(THREADS >= 128);  // above the loose elements, and any shortfall

  int64_t start;  // of the row, in the matrix
  int head;       // the column at which the row's vectors begin
  int first;      // and this piece's
  int count;      // of vectors in this piece
  // TMA takes only whole vectors. What they leave at the ends of a ragged row goes to
  // the first block's threads, an element each.
  int loose_column = -1;
  T loose;
  int reductions = 0;

  // Starts the copy. A piece has `most` vectors, until the row runs out.
  __device__ Piece(const T* matrix, int cols, int most) {
    const int rank = blockIdx.x % CLUSTER;
    start = int64_t(blockIdx.x / CLUSTER) * cols;
    head = Layout::RAGGED ? min(int(-start & (LINE - 1)), cols) : 0;
    // A ragged row's last vector is loose too, so that a weight may be read past it.
    const int total = max((cols - head) / N - Layout::RAGGED, 0);
    first = head + rank * most * N;
    count = min(max(total - rank * most, 0), most);

    // [start:load]
    auto& [slots, delivered, loaded] = mail();
    if (threadIdx.x == 0) {
      loaded.init(1);
      for (Mbarrier& barrier : delivered) barrier.init(1);
      fence_mbarrier_init();
      loaded.arrive_expecting(16 * count);
      if (count) bulk_load(vectors(), matrix + start + first, 16 * count, loaded);
      for (Mbarrier& barrier : delivered)
        if (CLUSTER > 1) barrier.arrive_expecting(sizeof(slots[0]));
    }
    __syncthreads();
    cluster_arrive_relaxed();  // this block's barriers are ready
    // [end:load]

    const int column = threadIdx.x < head ? threadIdx.x : threadIdx.x + total * N;
    if (Layout::RAGGED && rank == 0 && column < cols)
      loose_column = column, loose = matrix[start + column];
  }

  __device__ void wait() const {
    cluster_wait();
    mail().loaded.wait(0);
  }

  // Whether this thread's vectors end before number i.
  __device__ bool ends_before(int i) const {
    return int(threadIdx.x) >= count - i * THREADS;
  }
  // No piece is short by THREADS vectors, so only the last two need the test.
  __device__ bool has(int i) const {
    return i < Layout::VECTORS - 2 || !ends_before(i);
  }
  __device__ bool has_loose() const { return Layout::RAGGED && loose_column >= 0; }

  // Where that vector lies in `row`, or in any array as wide.
  template <typename Element>
  __device__ Element* at(Element* row, int i) const {
    return row + (first + threadIdx.x * N) + i * THREADS * N;
  }

  __device__ Floats<N> operator[](int i) const {
    return widen(load_vector<N>(vectors()[i * THREADS + threadIdx.x].values));
  }

  // Calls visit(value) for each of this thread's elements.
  template <typename Visit>
  __device__ void for_each(Visit visit) const {
#pragma unroll
    for (int i = 0; i < Layout::VECTORS; ++i) {
      if (!has(i)) continue;
#pragma unroll
      for (float value : (*this)[i].values) visit(value);
    }
    if (has_loose()) visit(float(loose));
  }

  // [start:reduce]
  // As Row::reduce, for up to 16 bytes. Value{} is the identity of `combine`.
  template <typename Value, typename Combine>
  __device__ Value reduce(Value value, Combine combine) {
    float4* slots = mail().slots[reductions];
    Mbarrier& delivered = mail().delivered[reductions++];
    float4 sent = {};
    reinterpret_cast<Value&>(sent) = lanes_reduce<WARP_SIZE>(value, combine);
    float4& mine = slots[cluster_rank() * (WARPS / CLUSTER) + warp_index()];
    if constexpr (CLUSTER > 1) {
      if (lane_index() < CLUSTER) store_in_block(lane_index(), mine, sent, delivered);
      delivered.wait(0);
    } else {  // a block that is alone in its cluster may not use st.async
      if (lane_index() == 0) mine = sent;
      __syncthreads();
    }

    value = {};
#pragma unroll
    for (int i = 0; i < WARPS; i += WARP_SIZE)
      if (i + lane_index() < WARPS)
        value = combine(value, reinterpret_cast<Value&>(slots[i + lane_index()]));
    return lanes_reduce<WARP_SIZE>(value, combine);
  }
  // [end:reduce]

 private:
  struct Mail {
    float4 slots[REDUCTIONS][WARPS];
    Mbarrier delivered[REDUCTIONS], loaded;
  };

  __device__ static Mail& mail() {
    __shared__ Mail mail;
    return mail;
  }
  __device__ static Vector<T, N>* vectors() {
    return dynamic_shared<Vector<T, N>[1]>();
  }
};
