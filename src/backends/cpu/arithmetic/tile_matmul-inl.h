// The int8 product on Intel's tile registers (AMX). It reads the operands that are encoded for
// VNNI, whose groups of rows and lines of a panel are tiles as they stand, and gives the same bits.
#include "backends/cpu/arithmetic/words-inl.h"

HWY_BEFORE_NAMESPACE();
namespace salvo::cpu::HWY_NAMESPACE {

#if HWY_TARGET == HWY_AVX3
// Tiles 0 to 3 hold the sums, 4 and 5 two groups of rows, and 6 and 7 the halves of a panel.
class TileMultiplication {
 public:
  static HWY_FLATTEN void Run(const Product& product) {
    asm volatile("ldtilecfg %0" : : "m"(kShapes));
    const Rows& input = product.input;
    const size_t panel_size = LinesOfPanel<Int8<true>>(input.blocks) * kBlock;
    const size_t steps = hwy::DivCeil(input.count, kRows) * input.blocks;
    Lookahead next_input(product.next_input, steps * product.out_blocks);
    for (size_t block = 0; block < product.out_blocks; ++block) {
      const float* const panel = product.panels + block * panel_size;
      Lookahead next_panel({panel + panel_size, panel_size}, steps);
      for (size_t row = 0; row < input.count; row += kRows) {
        HWY_ALIGN int32_t sums[kRows * kBlock];
        Sum(input, row, panel, next_input, next_panel, sums);
        Decode(sums, std::min(kRows, input.count - row), input.scales + 2 * row,
               panel + panel_size - 2 * kBlock,
               product.output + block * product.output_stride + row * kBlock);
      }
    }
    // Otherwise every switch of threads would save the tiles.
    asm volatile("tilerelease");
  }

  static int64_t Spin(int64_t rounds) {
    asm volatile("ldtilecfg %0" : : "m"(kShapes));
    for (int64_t round = 0; round < rounds; ++round) MultiplyTiles();
    asm volatile("tilerelease");
    return rounds * static_cast<int64_t>(kRows * kBlock * kRowBytes);
  }

 private:
  static constexpr size_t kRows = 2 * kGroupRows;
  static constexpr size_t kRowBytes = kLanes * sizeof(float);
  static constexpr size_t kLineBytes = kBlock * sizeof(float);

  // The layout that the instruction takes.
  struct alignas(64) Shapes {
    uint8_t palette;
    std::array<uint8_t, 15> reserved;
    std::array<uint16_t, 16> bytes;
    std::array<uint8_t, 16> rows;
  };
  static constexpr Shapes kShapes{
      1,
      {},
      {kRowBytes, kRowBytes, kRowBytes, kRowBytes, kRowBytes, kRowBytes, kRowBytes, kRowBytes},
      {kGroupRows, kGroupRows, kGroupRows, kGroupRows, kGroupRows, kGroupRows, kLanes, kLanes}};

  // Asks for every line of some memory, an equal share at each step.
  class Lookahead {
   public:
    Lookahead(std::span<const float> memory, size_t steps)
        : next_(memory.data()), lines_(hwy::DivCeil(memory.size(), steps * kCacheLine)) {}

    HWY_INLINE void Advance() {
      for (size_t i = 0; i < lines_; ++i, next_ += kCacheLine) __builtin_prefetch(next_);
    }

   private:
    const float* next_;
    size_t lines_;
  };

  template <int kTile>
  static HWY_INLINE void LoadTile(const float* from, size_t stride) {
    asm volatile("tileloadd (%0,%1), %%tmm%c2" : : "r"(from), "r"(stride), "i"(kTile) : "memory");
  }

  static HWY_INLINE void MultiplyTiles() {
    asm volatile(
        "tdpbusd %tmm6, %tmm4, %tmm0\n\ttdpbusd %tmm7, %tmm4, %tmm1\n\t"
        "tdpbusd %tmm6, %tmm5, %tmm2\n\ttdpbusd %tmm7, %tmm5, %tmm3");
  }

  // A last group without a partner is taken twice.
  static HWY_INLINE void Sum(const Rows& input, size_t row, const float* panel,
                             Lookahead& next_input, Lookahead& next_panel, int32_t* sums) {
    const float* first = input.data + PlaceOfRow(row, input.blocks) * kLanes;
    const size_t to_second = row + kGroupRows < input.count ? input.blocks * kEncodedStride : 0;
    // A tile cannot load ahead of its use, so the next rows must wait in the first-level cache.
    const float* later = row + kRows < input.count ? first + 2 * to_second : input.data;
    asm volatile("tilezero %tmm0\n\ttilezero %tmm1\n\ttilezero %tmm2\n\ttilezero %tmm3");
    for (size_t block = 0; block < input.blocks; ++block) {
      LoadTile<4>(first, kRowBytes);
      LoadTile<6>(panel, kLineBytes);
      LoadTile<7>(panel + kLanes, kLineBytes);
      LoadTile<5>(first + to_second, kRowBytes);
      MultiplyTiles();
      Repeat<kRows>([&](auto line) HWY_ATTR { __builtin_prefetch(later + line * kLanes); });
      later += kRows * kLanes;
      next_input.Advance();
      next_panel.Advance();
      first += kEncodedStride;
      panel += kLanes * kBlock;
    }
    Repeat<4>([&](auto tile) HWY_ATTR {
      int32_t* const to = sums + tile / 2 * kGroupRows * kBlock + tile % 2 * kLanes;
      asm volatile("tilestored %%tmm%c2, (%0,%1)"
                   :
                   : "r"(to), "r"(kLineBytes), "i"(decltype(tile)::value)
                   : "memory");
    });
  }

  // `columns` has each output's step, and then the sum of its weights.
  static HWY_INLINE void Decode(const int32_t* sums, size_t rows, const float* scales,
                                const float* columns, float* output) {
    const Vec steps[] = {Load(columns), Load(columns + kLanes)};
    const Vec totals[] = {Load(columns + kBlock), Load(columns + kBlock + kLanes)};
    for (size_t row = 0; row < rows; ++row, scales += 2) {
      Repeat<2>([&](auto half) HWY_ATTR {
        const size_t at = row * kBlock + half * kLanes;
        const Vec sum = hn::ConvertTo(kFloats, hn::Load(kInts, sums + at));
        Store(hn::MulAdd(Splat(scales[1]), totals[half], sum * steps[half] * Splat(scales[0])),
              output + at);
      });
    }
  }
};
#else
using TileMultiplication = Multiplication<PlainInt8>;
#endif

}  // namespace salvo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
