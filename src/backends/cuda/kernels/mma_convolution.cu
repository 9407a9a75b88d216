// A whole 3x3 layer in one launch. The weights are Mma's operand a, 16 output channels at a time,
// and operand b is one rank of a board. A shift by a file is then only another address, and a shift
// by a rank only another register, which also keeps Winograd F(4, 3) along the files within a lane.

#include <type_traits>

#include "backends/cuda/kernels/mma_convolution.h"
#include "backends/cuda/kernels/numbers.cuh"
#include "backends/winograd.h"

namespace salvo::cuda {
namespace {

template <int kTile, bool kWinograd, bool kHalfSums>
class Block {
 public:
  static constexpr int kBoards = kShapes[kTile].boards;
  static constexpr int kInputWarps = kShapes[kTile].input_warps;
  static constexpr int kOutputWarps = kShapes[kTile].output_warps;
  static constexpr int kFragments = kShapes[kTile].fragments;
  static constexpr int kStages = kShapes[kTile].stages;
  static constexpr int kBlockFragments = kOutputWarps * kFragments;
  static constexpr int kBlockThreads = kShapes[kTile].threads();

  // The layout of shared memory, which TileShape explains.
  static constexpr int kRankTaps = kWinograd ? 6 : 3;
  static constexpr int kFilter = TileShape::FilterWords(kWinograd);
  static constexpr int kWeights = kShapes[kTile].WeightWords(kWinograd);
  static constexpr int kPlanes = 2 * kInputWarps;
  static constexpr int kRank = TileShape::kRank;
  static constexpr int kPlane = kShapes[kTile].plane_words();
  static constexpr int kStage = kShapes[kTile].StageWords(kWinograd);
  static constexpr int kPitch = TileShape::kPitch;

  __device__ __forceinline__ explicit Block(const MmaArguments& arguments)
      : arguments_(arguments),
        depth_(arguments.inputs / kFragment),
        total_fragments_(arguments.epilogue.channels / kFragment) {}

  __device__ __forceinline__ void Run() {
    constexpr int kZeros = 8 * kBoards + 1;  // In a plane.
    for (int i = threadIdx.x; i < kStages * kPlanes * kZeros; i += kBlockThreads) {
      const int plane = i / kZeros;
      Stage(plane / kPlanes)[kWeights + plane % kPlanes * kPlane + kRank * (i % kZeros)] = {};
    }
    for (int slab = 0; slab < kStages - 1; ++slab) Fetch(slab);
    for (int slab = 0; slab * kInputWarps < depth_; ++slab) {
      WaitForCopies<kStages - 2>();
      __syncthreads();
      Fetch(slab + kStages - 1);
      if (board() < arguments_.boards && slab * kInputWarps + input_warp() < depth_)
        Multiply(Stage(slab));
    }
#pragma unroll
    for (int fragment = 0; fragment < kFragments; ++fragment) {
      __syncthreads();
      Transpose(sums_[fragment]);
      __syncthreads();
      const int index = first_fragment() + output_warp() * kFragments + fragment;
      if (input_warp() == 0 && board() < arguments_.boards && index < total_fragments_)
        Finish(index);
    }
  }

 private:
  static constexpr int kLines = kWinograd ? 12 : 8;  // The points of both halves, or the ranks.
  using Sums = std::conditional_t<kHalfSums, uint32_t[2], float[4]>;
  using Lines = uint32_t[kLines][2];

  static __device__ int lane() { return threadIdx.x % kWarp; }
  static __device__ int warp() { return threadIdx.x / kWarp; }
  static __device__ int input_warp() { return warp() % kInputWarps; }
  static __device__ int output_warp() { return warp() / kInputWarps % kOutputWarps; }
  static __device__ int board_warp() { return warp() / (kInputWarps * kOutputWarps); }
  // Blocks that share boards are neighbours, and so tend to run together.
  static __device__ int first_fragment() { return blockIdx.x * kBlockFragments; }
  static __device__ int first_board() { return blockIdx.y * kBoards; }
  static __device__ int board() { return first_board() + board_warp(); }
  static __device__ uint4* Stage(int slab) { return SharedMemory() + slab % kStages * kStage; }

  // Leaves out whatever lies past the tensors' ends. Sums that depend on it are never stored.
  __device__ __forceinline__ void Fetch(int slab) const {
    uint4* const stage = Stage(slab);
    const int first = slab * kInputWarps;
    for (int i = threadIdx.x; i < kWeights; i += kBlockThreads) {
      const int fragment = first_fragment() + i / (kInputWarps * kFilter);
      const int within = i % (kInputWarps * kFilter);
      if (fragment >= total_fragments_ || first + within / kFilter >= depth_) continue;
      CopyAsync(stage + i, static_cast<const uint4*>(arguments_.weights) +
                               (fragment * depth_ + first) * kFilter + within);
    }
    for (int i = threadIdx.x; i < kBoards * kSquares * kPlanes; i += kBlockThreads) {
      const int plane = i % kPlanes;
      const int square = i / kPlanes;
      const int row = first_board() * kSquares + square;
      if (row >= arguments_.boards * kSquares || first + plane / 2 >= depth_) continue;
      CopyAsync(stage + kWeights + plane * kPlane + square + square / 8 + 1,
                static_cast<const uint4*>(arguments_.input) + 2 * (row * depth_ + first) + plane);
    }
    CommitCopies();
  }

  __device__ __forceinline__ void Multiply(const uint4* stage) {
    const uint4* const weights =
        stage + (output_warp() * kFragments * kInputWarps + input_warp()) * kFilter + lane();
    // The four matrices of a load are both planes of two ranks.
    const uint4* const row = stage + kWeights + (2 * input_warp() + lane() / 8 % 2) * kPlane +
                             8 * kRank * board_warp() + kRank * (lane() / 16) + lane() % 8;
#pragma unroll
    for (int file_tap = 0; file_tap < 3; ++file_tap) {
      Lines lines;
      LoadLines(row + file_tap, lines);
#pragma unroll
      for (int tap = 0; tap < kRankTaps; ++tap) {
#pragma unroll
        for (int fragment = 0; fragment < kFragments; ++fragment) {
          const uint4 a =
              weights[fragment * kInputWarps * kFilter + (file_tap * kRankTaps + tap) * kWarp];
#pragma unroll
          for (int to = 0; to < kLines; ++to) {
            const int from = kWinograd ? to : to + tap - 1;
            if (kWinograd ? to % 6 == tap : from >= 0 && from < 8)
              Mma(sums_[fragment][to], a, lines[from][0], lines[from][1]);
          }
        }
      }
    }
  }

  static __device__ __forceinline__ void LoadLines(const uint4* row, Lines& lines) {
    uint32_t pairs[4][4];
#pragma unroll
    for (int pair = 0; pair < 4; ++pair) LoadMatrices(pairs[pair], row + 2 * kRank * pair);
#pragma unroll
    for (int part = 0; part < 2; ++part) {
      uint32_t ranks[10] = {};  // With one off each end.
#pragma unroll
      for (int rank = 0; rank < 8; ++rank) ranks[rank + 1] = pairs[rank / 2][rank % 2 * 2 + part];
#pragma unroll
      for (int line = 0; line < kLines; ++line) {
        if constexpr (kWinograd) {
          lines[line][part] = InputAtPoint(ranks + line / 6 * 4, line % 6);
        } else {
          lines[line][part] = ranks[line + 1];
        }
      }
    }
  }

  // Winograd's input transform of six ranks, in fp16.
  static __device__ __forceinline__ uint32_t InputAtPoint(const uint32_t* x, int point) {
    using namespace winograd;
    const auto both = [](float value) { return SmallPair(value, value); };
    if (point == 0 || point == 5) {
      x += point / 5;
      return MulAdd2(both(-kA2 - kB2), x[2], MulAdd2(both(1), x[0], x[4]));
    }
    const uint32_t other = both(point < 3 ? -kB2 : -kA2);
    const float here = point < 3 ? kA : kB;
    return MulAdd2(both(point % 2 == 1 ? here : -here), MulAdd2(other, x[1], x[3]),
                   MulAdd2(other, x[2], x[4]));
  }

  static __device__ __forceinline__ float ValueOf(const Sums& sums, int i) {
    if constexpr (kHalfSums) {
      return HalfAt(sums[i / 2], i % 2);
    } else {
      return sums[i];
    }
  }

  // One of a lane's four results on a rank. Winograd's output transform is in fp32.
  static __device__ __forceinline__ float ResultOf(const Sums (&sums)[kLines], int rank, int i) {
    if constexpr (kWinograd) {
      using namespace winograd;
      const Sums* const points = sums + rank / 4 * 6;
      const int power = rank % 4;
      const float sign = power % 2 == 0 ? 1 : -1;
      const float a = (power % 2 == 0 ? 1 : kA) * (power < 2 ? 1 : kA2);
      const float b = (power % 2 == 0 ? 1 : kB) * (power < 2 ? 1 : kB2);
      const float inner = a * (ValueOf(points[1], i) + sign * ValueOf(points[2], i)) +
                          b * (ValueOf(points[3], i) + sign * ValueOf(points[4], i));
      return power == 0 || power == 3 ? inner + ValueOf(points[power / 3 * 5], i) : inner;
    } else {
      return ValueOf(sums[rank], i);
    }
  }

  static __device__ float* Transposed() {
    return reinterpret_cast<float*>(SharedMemory()) + warp() * kSquares * kPitch;
  }

  static __device__ __forceinline__ void Transpose(const Sums (&sums)[kLines]) {
    float* const corner = Transposed() + lane() % 4 * 2 * kPitch + lane() / 4;
#pragma unroll
    for (int rank = 0; rank < 8; ++rank) {
#pragma unroll
      for (int i = 0; i < 4; ++i)
        corner[(8 * rank + i % 2) * kPitch + i / 2 * 8] = ResultOf(sums, rank, i);
    }
  }

  // A lane takes eight channels on four squares.
  __device__ __forceinline__ void Finish(int fragment) const {
    const Epilogue& epilogue = arguments_.epilogue;
    const int channel = fragment * kFragment + lane() % 2 * 8;
    const Float8 biases = Load(epilogue.biases + channel);
    Float8 total{};
#pragma unroll 1
    for (int square = lane() / 2; square < kSquares; square += kWarp / 2) {
      Float8 x = biases;
#pragma unroll
      for (int part = 0; part < kInputWarps; ++part)
        x += Load(Transposed() + (part * kSquares + square) * kPitch + lane() % 2 * 8);
      total += x;
      const int at = (board() * kSquares + square) * epilogue.channels + channel;
      Store(Finished<__half>(x, epilogue, at), static_cast<__half*>(epilogue.output) + at);
    }
    if (!arguments_.means) return;
#pragma unroll
    for (int i = 0; i < 8; ++i) total[i] = WarpSum(total[i], 2) / kSquares;
    if (lane() < 2) Store(total, arguments_.means + board() * epilogue.channels + channel);
  }

  const MmaArguments& arguments_;
  const int depth_;  // Input fragments.
  const int total_fragments_;
  Sums sums_[kFragments][kLines] = {};
};

template <int kTile, bool kWinograd, bool kHalfSums>
__device__ __forceinline__ void ConvolutionKernel(const MmaArguments& arguments) {
  static_assert(IsCompiled(kTile, kWinograd, kHalfSums));
  Block<kTile, kWinograd, kHalfSums>(arguments).Run();
}

}  // namespace

#define SALVO_CONVOLUTION(name, tile, winograd, half_sums)        \
  SALVO_KERNEL(name##tile, kShapes[tile].threads(), MmaArguments, \
               ConvolutionKernel<tile, winograd, half_sums>)
#define SALVO_DIRECT(tile)                              \
  SALVO_CONVOLUTION(DirectFp32Sums, tile, false, false) \
  SALVO_CONVOLUTION(DirectFp16Sums, tile, false, true)
#define SALVO_WINOGRAD(tile)                             \
  SALVO_CONVOLUTION(WinogradFp32Sums, tile, true, false) \
  SALVO_CONVOLUTION(WinogradFp16Sums, tile, true, true)

SALVO_CONVOLUTION(DirectFp32Sums, 0, false, false)
SALVO_CONVOLUTION(DirectFp32Sums, 1, false, false)
SALVO_DIRECT(2)
SALVO_DIRECT(3)
SALVO_DIRECT(4)
SALVO_DIRECT(5)
SALVO_WINOGRAD(2)
SALVO_WINOGRAD(3)
SALVO_WINOGRAD(4)

}  // namespace salvo::cuda
