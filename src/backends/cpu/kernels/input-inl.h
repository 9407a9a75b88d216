// The first convolution, straight from the packed planes.
#include <bit>

#include "backends/cpu/kernels/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace salvo::cpu::HWY_NAMESPACE {

// One block of one position's sums. It adds a filter for each bit that differs from the ply before,
// which is about one bit in a hundred.
class InputSums {
 public:
  InputSums(const float* filters, const Planes& planes) {
    HWY_ALIGN float everywhere[kFilter] = {};
    for (int plane = 0; plane < kInputPlanes; ++plane) {
      if (Gained(planes, plane) == kFull)
        AddRun(filters + plane * kFilter, planes.ValueOf(plane), kTaps, everywhere);
      if (Lost(planes, plane) == kFull) AddRun(filters + plane * kFilter, -1, kTaps, everywhere);
    }
    StartFrom(everywhere);
    for (int plane = 0; plane < kInputPlanes; ++plane) {
      AddAround(Gained(planes, plane), filters + plane * kFilter, planes.ValueOf(plane));
      AddAround(Lost(planes, plane), filters + plane * kFilter, -1);
    }
  }

  const float* rank(size_t index) const { return sums_ + ((index + 1) * kWidth + 1) * kBlock; }

 private:
  static constexpr size_t kFilter = kTaps * kBlock;
  static constexpr size_t kWidth = 10;  // The board has a margin, for sums that nothing reads.
  static constexpr uint64_t kFull = ~uint64_t{0};

  static uint64_t Newer(const Planes& planes, int plane) {
    return plane >= kPlanesPerPly && plane < kHistoryPlanes ? planes.masks[plane - kPlanesPerPly]
                                                            : 0;
  }
  static uint64_t Gained(const Planes& planes, int plane) {
    return planes.masks[plane] & ~Newer(planes, plane);
  }
  static uint64_t Lost(const Planes& planes, int plane) {
    return Newer(planes, plane) & ~planes.masks[plane];
  }

  static HWY_INLINE void AddRun(const float* taps, float factor, size_t count, float* sums) {
    for (size_t at = 0; at < count * kBlock; at += kLanes) {
      Store(hn::MulAdd(Splat(factor), Load(taps + at), Load(sums + at)), sums + at);
    }
  }

  // Sets the sums to those of one filter on a plane of ones. Squares at an edge miss some taps.
  void StartFrom(const float* filter) {
    std::fill_n(sums_, kWidth * kWidth * kBlock, 0.0f);
    for (size_t rank = 0; rank < 8; ++rank) {
      HWY_ALIGN float columns[3 * kBlock] = {};
      for (size_t line = rank == 7 ? 1 : 0; line < (rank == 0 ? 2 : 3); ++line) {
        AddRun(filter + 3 * line * kBlock, 1, 3, columns);
      }
      for (size_t lane = 0; lane < kBlock; lane += kLanes) {
        float* const sums = sums_ + ((rank + 1) * kWidth + 1) * kBlock + lane;
        const Vec first = Load(columns + lane) + Load(columns + kBlock + lane);
        const Vec last = Load(columns + kBlock + lane) + Load(columns + 2 * kBlock + lane);
        const Vec inner = first + Load(columns + 2 * kBlock + lane);
        for (size_t file = 0; file < 8; ++file) {
          Store(file == 0 ? first : (file == 7 ? last : inner), sums + file * kBlock);
        }
      }
    }
  }

  void AddAround(uint64_t squares, const float* filter, float factor) {
    if (squares == kFull) return;
    for (; squares != 0; squares &= squares - 1) {
      const size_t square = std::countr_zero(squares);
      float* const corner = sums_ + (square / 8 * kWidth + square % 8) * kBlock;
      for (size_t line = 0; line < 3; ++line) {
        AddRun(filter + 3 * line * kBlock, factor, 3, corner + line * kWidth * kBlock);
      }
    }
  }

  HWY_ALIGN float sums_[kWidth * kWidth * kBlock];
};

inline void ConvolveInput(const PackedLayer& layer, std::span<const Query> queries, float* output,
                          const Threads& threads) {
  const PackedLinear& linear = layer.linear;
  threads.ParallelFor(
      linear.out_blocks * queries.size(), [&](size_t first, size_t end, float*) HWY_ATTR {
        for (size_t patch = first; patch < end; ++patch) {
          const size_t block = patch / queries.size();
          const InputSums sums(linear.weights + block * kInputPlanes * kTaps * kBlock,
                               queries[patch % queries.size()].planes);
          for (size_t rank = 0; rank < 8; ++rank) {
            Finish({layer.activation, linear.biases + block * kBlock}, sums.rank(rank), 8,
                   output + (8 * patch + rank) * 8 * kBlock);
          }
        }
      });
}

}  // namespace salvo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
