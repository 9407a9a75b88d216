// The kernels of transformer_kernels.h. T is the type of the tensors.
#include "backends/cuda/kernels/numbers.cuh"
#include "backends/cuda/kernels/transformer_kernels.h"

namespace salvo::cuda {
namespace {

// The sum over a row's threads, in each of them. For a block, each call needs a slot of its own.
template <bool kBlockToARow>
__device__ __forceinline__ float RowSum(float x, int slot) {
  x = WarpSum(x);
  if constexpr (!kBlockToARow) return x;
  float* const parts = reinterpret_cast<float*>(SharedMemory()) + slot * kWarp;
  const unsigned lane = threadIdx.x % kWarp;
  if (lane == 0) parts[threadIdx.x / kWarp] = x;
  __syncthreads();
  return WarpSum(lane < blockDim.x / kWarp ? parts[lane] : 0);
}

// A row is read once, and stays in registers. Either a warp takes it, and there is no activation,
// as in an encoder; or a whole block does.
template <typename T, bool kBlockToARow>
__device__ __forceinline__ void Normalise(const NormArguments& arguments) {
  constexpr int kParts = kNormChannels / 8;
  const Epilogue& epilogue = arguments.epilogue;
  const int threads = kBlockToARow ? static_cast<int>(blockDim.x) : kWarp;
  const int row = kBlockToARow ? blockIdx.x : (blockIdx.x * kRowThreads + threadIdx.x) / kWarp;
  if (row >= arguments.rows) return;
  const int first = 8 * static_cast<int>(threadIdx.x % threads);
  const int start = row * epilogue.channels;
  T* const output = static_cast<T*>(epilogue.output);

  // A thread past the row's end reads the last channels, which keeps the loads free of branches.
  const auto channel_of = [&](int part) {
    return std::min(first + 8 * threads * part, epilogue.channels - 8);
  };
  Float8 x[kParts];
#pragma unroll
  for (int part = 0; part < kParts; ++part) x[part] = LoadSums(output + start + channel_of(part));
#pragma unroll
  for (int part = 0; part < kParts && epilogue.residual; ++part)
    x[part] += Load(static_cast<const T*>(epilogue.residual) + start + channel_of(part));
#pragma unroll
  for (int part = 0; part < kParts && epilogue.biases; ++part)
    x[part] += Load(epilogue.biases + channel_of(part));
  const auto for_each = [&](const auto& visit) {
#pragma unroll
    for (int i = 0; i < kNormChannels; ++i)
      visit(x[i / 8][i % 8], first + 8 * threads * (i / 8) + i % 8 < arguments.unpadded_channels);
  };
  if constexpr (kBlockToARow) {
    graph::WithActivation(epilogue.activation, [&](auto activate) {
      for_each([&](float& value, bool /*counts*/) { value = activate(value).value; });
    });
  }

  const float share = 1 / static_cast<float>(arguments.unpadded_channels);
  float sum = 0;
  for_each([&](float value, bool counts) { sum += counts ? value : 0; });
  const float mean = share * RowSum<kBlockToARow>(sum, 0);
  float squares = 0;
  for_each([&](float& value, bool counts) {
    value = counts ? value - mean : 0;
    squares += value * value;
  });
  const float scale = 1 / sqrtf(share * RowSum<kBlockToARow>(squares, 1) + arguments.epsilon);

#pragma unroll
  for (int part = 0; part < kParts; ++part) {
    const int channel = first + 8 * threads * part;
    if (channel >= epilogue.channels) break;
    const Float8 gammas = Load(arguments.gammas + channel);
    const Float8 betas = Load(arguments.betas + channel);
#pragma unroll
    for (int i = 0; i < 8; ++i) x[part][i] = x[part][i] * scale * gammas[i] + betas[i];
    StoreAndCopy(x[part], output, start + channel, arguments.copy, channel);
  }
}

template <typename T>
__device__ __forceinline__ void WarpNormKernel(const NormArguments& arguments) {
  Normalise<T, false>(arguments);
}

template <typename T>
__device__ __forceinline__ void BlockNormKernel(const NormArguments& arguments) {
  Normalise<T, true>(arguments);
}

// One block's part of an attention layer. The keys' biases would cancel in the softmax, and the
// values' pass through it unchanged.
template <typename T>
struct Head {
  __device__ explicit Head(const AttentionArguments& arguments)
      : size(arguments.head_size),
        width(arguments.heads * size),
        stride(3 * width),
        board(blockIdx.x / arguments.heads),
        first(blockIdx.x % arguments.heads * size),
        output(static_cast<T*>(arguments.output)),
        copy(arguments.copy) {
    queries = static_cast<const T*>(arguments.projections) + board * kSquares * stride + first;
    biases = arguments.biases + first;
    pair_biases = static_cast<const T*>(arguments.pair_biases);
    if (pair_biases) pair_biases += blockIdx.x * kSquares * kSquares;
  }

  __device__ const T* Key(int square) const { return queries + square * stride + width; }
  __device__ const T* Value(int square) const { return queries + square * stride + 2 * width; }
  __device__ void Deliver(const Float8& x, int square, int channel) const {
    StoreAndCopy(x, output, (board * kSquares + square) * width + first + channel, copy,
                 first + channel);
  }

  int size;
  int width;
  int stride;
  int board;
  int first;  // Of the head's channels.
  T* output;
  Int8Copy copy;
  const T* queries;
  const float* biases;
  const T* pair_biases;
};

// A thread takes a square.
template <typename T>
__device__ __forceinline__ void AttentionKernel(const AttentionArguments& arguments) {
  const Head<T> head(arguments);
  const int square = threadIdx.x;
  float* const weights = reinterpret_cast<float*>(SharedMemory()) + square;
  for (int first = 0; first < kSquares; first += 8) {
    const Float8 biases =
        head.pair_biases ? LoadSums(head.pair_biases + square * kSquares + first) : Float8{};
#pragma unroll
    for (int i = 0; i < 8; ++i) weights[(first + i) * kSquares] = biases[i];
  }
  for (int at = 0; at < head.size; at += 8) {
    Float8 query = LoadSums(head.queries + square * head.stride + at);
    query += Load(head.biases + at);
    for (int other = 0; other < kSquares; ++other) {
      const Float8 key = LoadSums(head.Key(other) + at);
      float sum = weights[other * kSquares];
#pragma unroll
      for (int i = 0; i < 8; ++i) sum += query[i] * key[i];
      weights[other * kSquares] = sum;
    }
  }
  float top = weights[0];
  for (int other = 1; other < kSquares; ++other) top = fmaxf(top, weights[other * kSquares]);
  float total = 0;
  for (int other = 0; other < kSquares; ++other) {
    total += weights[other * kSquares] = expf(weights[other * kSquares] - top);
  }
  const float share = 1 / total;
  for (int at = 0; at < head.size; at += 8) {
    Float8 sum = Load(head.biases + 2 * head.width + at);
    for (int other = 0; other < kSquares; ++other) {
      const Float8 value = LoadSums(head.Value(other) + at);
      const float weight = share * weights[other * kSquares];
#pragma unroll
      for (int i = 0; i < 8; ++i) sum[i] += weight * value[i];
    }
    head.Deliver(sum, square, at);
  }
}

// A warp takes 16 squares, and keeps their logits in registers: the sums of one Mma are laid out as
// the operand a of the next. The logits and the softmax are fp32.
class MmaHead {
 public:
  __device__ __forceinline__ explicit MmaHead(const AttentionArguments& arguments)
      : head_(arguments) {}

  __device__ __forceinline__ void Run() {
    Fetch();
    __syncthreads();
    FindLogits();
    Exponentiate();
    Mix();
    __syncthreads();
    Deliver();
  }

 private:
  enum Table { kQueries, kKeys, kValues, kPairBiases };
  static constexpr int kTiles = kSquares / 8;  // Of a warp's logits, each for eight keys.
  // Four threads share a row when it is copied, so the block takes half the squares at a time.
  static constexpr int kCopiedRows = kRowThreads / 4;

  static __device__ int lane() { return threadIdx.x % kWarp; }
  static __device__ int first_square() { return threadIdx.x / kWarp * 16; }
  static __device__ uint4 WordAt(const __half* at) {
    return Saturated(*reinterpret_cast<const uint4*>(at));
  }

  __device__ uint4* Row(Table table, int square) const {
    const int pitch = PitchInWords(head_.size);
    return SharedMemory() + table * kSquares * pitch +
           square * (table == kPairBiases ? PitchInWords(kSquares) : pitch);
  }

  // This lane's address for loading 16 rows and 16 columns: the upper and the lower rows of the
  // left half, then of the right.
  __device__ const uint4* Corner(Table table, int square, int column) const {
    return Row(table, square + lane() % 16) + column / 8 + lane() / 16;
  }

  // By way of registers, to add the queries' biases and to undo any overflow in cuBLAS.
  __device__ __forceinline__ void Fetch() const {
    constexpr int kBiasWords = kSquares / 8;
    uint4 pair_biases[kSquares * kBiasWords / kRowThreads] = {};
#pragma unroll
    for (int i = 0; i < 4 && head_.pair_biases; ++i)
      pair_biases[i] = WordAt(head_.pair_biases + 8 * (i * kRowThreads + threadIdx.x));
    for (int word = threadIdx.x % 4; 8 * word < head_.size; word += 4) {
      const Float8 biases = Load(head_.biases + 8 * word);
      uint4 words[2][3];
#pragma unroll
      for (int i = 0; i < 6; ++i) {
        const int square = i / 3 * kCopiedRows + threadIdx.x / 4;
        words[i / 3][i % 3] =
            WordAt(head_.queries + square * head_.stride + i % 3 * head_.width + 8 * word);
      }
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const int square = half * kCopiedRows + threadIdx.x / 4;
        Float8 query = Widened(words[half][kQueries]);
        query += biases;
        Store(query, reinterpret_cast<__half*>(Row(kQueries, square) + word));
        Row(kKeys, square)[word] = words[half][kKeys];
        Row(kValues, square)[word] = words[half][kValues];
      }
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int word = i * kRowThreads + threadIdx.x;
      Row(kPairBiases, word / kBiasWords)[word % kBiasWords] = pair_biases[i];
    }
  }

  __device__ __forceinline__ void FindLogits() {
    uint32_t loaded[4];
#pragma unroll
    for (int tile = 0; tile < kTiles; tile += 2) {
      LoadMatrices(loaded, Corner(kPairBiases, first_square(), 8 * tile));
#pragma unroll
      for (int i = 0; i < 8; ++i) logits_[tile + i / 4][i % 4] = HalfAt(loaded[i / 2], i % 2);
    }
#pragma unroll 1
    for (int channel = 0; channel < head_.size; channel += 16) {
      LoadMatrices(loaded, Corner(kQueries, first_square(), channel));
      const uint4 queries{loaded[0], loaded[1], loaded[2], loaded[3]};
#pragma unroll
      for (int tile = 0; tile < kTiles; tile += 2) {
        LoadMatrices(loaded, Corner(kKeys, 8 * tile, channel));
        Mma(logits_[tile], queries, loaded[0], loaded[2]);
        Mma(logits_[tile + 1], queries, loaded[1], loaded[3]);
      }
    }
  }

  // A lane has a quarter of each of two rows.
  __device__ __forceinline__ void Exponentiate() {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      float top = logits_[0][2 * half];
#pragma unroll
      for (const auto& tile : logits_) top = fmaxf(top, fmaxf(tile[2 * half], tile[2 * half + 1]));
      top = fmaxf(top, __shfl_xor_sync(~0U, top, 1));
      top = fmaxf(top, __shfl_xor_sync(~0U, top, 2));
      float total = 0;
#pragma unroll
      for (int tile = 0; tile < kTiles; ++tile) {
        const float first = expf(logits_[tile][2 * half] - top);
        const float second = expf(logits_[tile][2 * half + 1] - top);
        weights_[tile][half] = SmallPair(first, second);
        total += first + second;
      }
      total += __shfl_xor_sync(~0U, total, 1);
      shares_[half] = 1 / (total + __shfl_xor_sync(~0U, total, 2));
    }
  }

  // The results take the place of the warp's own queries.
  __device__ __forceinline__ void Mix() const {
#pragma unroll 1
    for (int channel = 0; channel < head_.size; channel += 16) {
      float sums[2][4] = {};
#pragma unroll
      for (int tile = 0; tile < kTiles; tile += 2) {
        uint32_t values[4];
        LoadTransposed(values, Corner(kValues, 8 * tile, channel));
        const uint4 weights{weights_[tile][0], weights_[tile][1], weights_[tile + 1][0],
                            weights_[tile + 1][1]};
        Mma(sums[0], weights, values[0], values[1]);
        Mma(sums[1], weights, values[2], values[3]);
      }
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const int word = channel / 8 + i / 2;
        const int half = i % 2;
        const float* const pair = sums[i / 2] + 2 * half;
        const float2 biases =
            reinterpret_cast<const float2*>(head_.biases + 2 * head_.width + 8 * word)[lane() % 4];
        uint4* const row = Row(kQueries, first_square() + lane() / 4 + 8 * half);
        reinterpret_cast<uint32_t*>(row + word)[lane() % 4] =
            HalfPair(pair[0] * shares_[half] + biases.x, pair[1] * shares_[half] + biases.y);
      }
    }
  }

  __device__ __forceinline__ void Deliver() const {
    for (int word = threadIdx.x % 4; 8 * word < head_.size; word += 4) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const int square = half * kCopiedRows + threadIdx.x / 4;
        head_.Deliver(Widened(Row(kQueries, square)[word]), square, 8 * word);
      }
    }
  }

  const Head<__half> head_;
  float logits_[kTiles][4] = {};
  uint32_t weights_[kTiles][2] = {};  // The softmax, before it is divided by its sum.
  float shares_[2] = {};
};

__device__ __forceinline__ void MmaAttentionKernel(const AttentionArguments& arguments) {
  MmaHead(arguments).Run();
}

}  // namespace

SALVO_TYPED_KERNELS(WarpNorm, kRowThreads, NormArguments, WarpNormKernel)
SALVO_TYPED_KERNELS(BlockNorm, kMostNormThreads, NormArguments, BlockNormKernel)
SALVO_TYPED_KERNELS(Attention, kSquares, AttentionArguments, AttentionKernel)
SALVO_KERNEL(MmaAttention, kRowThreads, AttentionArguments, MmaAttentionKernel)

}  // namespace salvo::cuda
