// A 3x3 layer and its gradients, by Winograd's method.
#include "backends/cpu/training/general_matmul-inl.h"
#include "backends/winograd.h"

HWY_BEFORE_NAMESPACE();
namespace salvo::cpu::HWY_NAMESPACE {

using namespace winograd;

// A 3x3 layer is y = A' ((G w G') * (B x B')) A, so its gradients come from the same three
// transforms and their transposes. Each of the three products costs a quarter of the direct one.
class TrainingConvolution {
 public:
  TrainingConvolution(const graph::instruction::Convolution& layer, float* scratch)
      : layer_(layer),
        tiles_(kTiles * layer.positions),
        strides_(layer),
        panel_(scratch),
        x_{scratch + kPanelSize, Line(layer.inputs), strides_.input},
        y_{x_.data + kPoints * strides_.input, Line(layer.outputs), strides_.output},
        w_{y_.data + kPoints * strides_.output, Line(layer.inputs), strides_.filters} {}

  void Forward(float* y) const {
    ToPoints<Input>(layer_.x, layer_.inputs, tiles_, x_);
    ToPoints<Filter>(layer_.filters, layer_.inputs, layer_.outputs, w_);
    Multiply(tiles_, layer_.outputs, layer_.inputs, y_, x_, w_.Transposed());
    FromPoints<Output>(y_, layer_.outputs, tiles_, y);
  }

  void Backward(const graph::instruction::ConvolveBack& back) const {
    ToPoints<Output>(back.y_gradient, layer_.outputs, tiles_, y_);
    ToPoints<Input>(layer_.x, layer_.inputs, tiles_, x_);
    Multiply(layer_.outputs, layer_.inputs, tiles_, w_, y_.Transposed(), x_);
    FromPoints<Filter>(w_, layer_.inputs, layer_.outputs, back.filter_gradient);
    ToPoints<Filter>(layer_.filters, layer_.inputs, layer_.outputs, w_);
    Multiply(tiles_, layer_.inputs, layer_.outputs, x_, y_, w_);
    std::fill_n(back.x_gradient, size_t{16} * tiles_ * layer_.inputs, 0.0f);
    FromPoints<Input>(x_, layer_.inputs, tiles_, back.x_gradient);
  }

 private:
  using Matrix = graph::instruction::Multiply::Matrix;

  // A patch of a tensor is kSide rows of kSide vectors. Row gives each one's place, or -1 if it is
  // off the board.
  template <int kSideOfTile>
  struct Tile {
    static constexpr int kSide = kSideOfTile;
    static HWY_INLINE int Row(int tile, int down, int across) {
      constexpr int kMargin = (kSide - 4) / 2;
      const int rank = 4 * (tile >> 1 & 1) + down - kMargin;
      const int file = 4 * (tile & 1) + across - kMargin;
      const bool off_board = ((rank | file) & ~7) != 0;
      return off_board ? -1 : kSquares * (tile >> 2) + 8 * rank + file;
    }
  };
  struct Input : Tile<6> {
    static constexpr bool kAccumulates = true;
    static constexpr float kToPoints[6][6] = {
        {1, 0, -kA2 - kB2, 0, 1, 0},   {0, -kA* kB2, -kB2, kA, 1, 0}, {0, kA* kB2, -kB2, -kA, 1, 0},
        {0, -kB* kA2, -kA2, kB, 1, 0}, {0, kB* kA2, -kA2, -kB, 1, 0}, {0, 1, 0, -kA2 - kB2, 0, 1}};
  };
  struct Output : Tile<4> {
    static constexpr bool kAccumulates = false;
    static constexpr float kToPoints[6][4] = {
        {1, 0, 0, 0},          {1, kA, kA2, kA* kA2},   {1, -kA, kA2, -kA* kA2},
        {1, kB, kB2, kB* kB2}, {1, -kB, kB2, -kB* kB2}, {0, 0, 0, 1}};
  };
  struct Filter {
    static constexpr int kSide = 3;
    static constexpr bool kAccumulates = true;
    static constexpr float kS = kScaleA;
    static constexpr float kT = kScaleB;
    static constexpr float kToPoints[6][3] = {{1, 0, 0},
                                              {kS, kS* kA, kS* kA2},
                                              {kS, -kS* kA, kS* kA2},
                                              {kT, kT* kB, kT* kB2},
                                              {kT, -kT* kB, kT* kB2},
                                              {0, 0, 1}};
    static HWY_INLINE int Row(int filter, int down, int across) {
      return 9 * filter + 3 * down + across;
    }
  };

  static int Line(int channels) { return static_cast<int>(PointMatrices::Padded(channels)); }

  void Multiply(int rows, int columns, int depth, Matrix out, Matrix left, Matrix right) const {
    GeneralProduct::Run({rows, columns, depth, out, left, right, false, 1, kPoints}, panel_);
  }

  // Calls store(i, j, value) with the elements of M * load * M', where M is the patch's transform
  // or its transpose.
  template <typename Patch, bool kBack>
  static HWY_INLINE void Transform(const auto& load, const auto& store) {
    constexpr size_t kIn = kBack ? 6 : Patch::kSide;
    constexpr size_t kOut = kBack ? Patch::kSide : 6;
    const auto along_one_axis = [](const auto& get, const auto& put) HWY_ATTR {
      Vec in[kIn];
      Repeat<kIn>([&](auto i) HWY_ATTR { in[i] = get(i); });
      Repeat<kOut>([&](auto o) HWY_ATTR {
        Vec sum = Splat(-0.0f);  // Adding to this is no operation.
        Repeat<kIn>([&](auto i) HWY_ATTR {
          constexpr float kFactor = Patch::kToPoints[kBack ? i : o][kBack ? o : i];
          if constexpr (kFactor == 1) {
            sum += in[i];
          } else if constexpr (kFactor != 0) {
            sum = hn::MulAdd(Splat(kFactor), in[i], sum);
          }
        });
        put(o, sum);
      });
    };
    Vec half[kOut][kIn];
    for (size_t j = 0; j < kIn; ++j) {
      along_one_axis([&](int i) HWY_ATTR { return load(i, j); },
                     [&](int i, Vec value) HWY_ATTR { half[i][j] = value; });
    }
    for (size_t i = 0; i < kOut; ++i) {
      along_one_axis([&](int j) HWY_ATTR { return half[i][j]; },
                     [&](int j, Vec value) HWY_ATTR { store(i, j, value); });
    }
  }

  // Calls body(patch, channel, count), where count is a constant for whole vectors.
  static HWY_INLINE void ForVectors(int patches, size_t channels, const auto& body) {
    for (int patch = 0; patch < patches; ++patch) {
      size_t channel = 0;
      for (; channel + kLanes <= channels; channel += kLanes) {
        body(patch, channel, std::integral_constant<size_t, kLanes>());
      }
      if (channel < channels) body(patch, channel, channels - channel);
    }
  }

  static HWY_INLINE Vec LoadSome(const float* from, std::integral_constant<size_t, kLanes>) {
    return Load(from);
  }
  static HWY_NOINLINE Vec LoadSome(const float* from, size_t count) {
    HWY_ALIGN float lanes[kLanes] = {};
    std::copy_n(from, count, lanes);
    return Load(lanes);
  }
  static HWY_INLINE void StoreSome(Vec value, float* to, std::integral_constant<size_t, kLanes>) {
    Store(value, to);
  }
  static HWY_NOINLINE void StoreSome(Vec value, float* to, size_t count) {
    HWY_ALIGN float lanes[kLanes];
    Store(value, lanes);
    std::copy_n(lanes, count, to);
  }

  template <typename Patch>
  static HWY_NOINLINE HWY_FLATTEN void ToPoints(const float* tensor, size_t channels, int patches,
                                                Matrix points) {
    ForVectors(patches, channels, [=](int patch, size_t channel, auto count) HWY_ATTR {
      float* const first = points.data + static_cast<size_t>(patch) * points.row_stride + channel;
      Transform<Patch, false>(
          [&](int i, int j) HWY_ATTR {
            const int row = Patch::Row(patch, i, j);
            return row < 0 ? Splat(0) : LoadSome(tensor + row * channels + channel, count);
          },
          [&](int i, int j, Vec value)
              HWY_ATTR { Store(value, first + (6 * i + j) * points.matrix_stride); });
    });
  }

  template <typename Patch>
  static HWY_NOINLINE HWY_FLATTEN void FromPoints(Matrix points, size_t channels, int patches,
                                                  float* tensor) {
    ForVectors(patches, channels, [=](int patch, size_t channel, auto count) HWY_ATTR {
      const float* const first =
          points.data + static_cast<size_t>(patch) * points.row_stride + channel;
      Transform<Patch, true>(
          [&](int i, int j)
              HWY_ATTR { return LoadSome(first + (6 * i + j) * points.matrix_stride, count); },
          [&](int i, int j, Vec value) HWY_ATTR {
            const int row = Patch::Row(patch, i, j);
            if (row < 0) return;
            float* const to = tensor + row * channels + channel;
            StoreSome(Patch::kAccumulates ? value + LoadSome(to, count) : value, to, count);
          });
    });
  }

  const graph::instruction::Convolution layer_;
  const int tiles_;
  const PointMatrices strides_;
  float* const panel_;
  const Matrix x_;
  const Matrix y_;
  const Matrix w_;
};

}  // namespace salvo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
