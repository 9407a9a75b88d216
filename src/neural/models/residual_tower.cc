#include "neural/models/residual_tower.h"

#include "absl/strings/str_cat.h"
#include "neural/encoding/planes.h"

namespace salvo {
namespace {

using graph::Activation, graph::LinearOptions, graph::Scope, graph::Tensor;

// Gates and shifts each channel by a summary of the whole board.
Tensor SqueezeExcite(const Scope& scope, Tensor x, int hidden, Activation activation) {
  const int channels = x.shape.channels;
  const Tensor summary = Activate(activation, Linear(scope / "squeeze", MeanOverRows(x), hidden));
  const Tensor both =
      Linear(scope / "excite", summary, 2 * channels, {.start = LinearOptions::kQuietStart});
  x.builder->Require(both.shape.channels == 2 * channels,
                     absl::StrCat("a squeeze-excitation has ", both.shape.channels, " outputs for ",
                                  channels, " channels"));
  const Tensor gates = Activate(Activation::kSigmoid, Slice(both, 0, channels));
  return MultiplyAdd(x, gates, Slice(both, channels, channels));
}

Tensor ResidualBlock(const Scope& scope, Tensor x, const NetworkShape& shape,
                     Activation activation) {
  // Otherwise a network of noise would grow with every block, past the range of fp16.
  const float damping = 1 / std::sqrt(static_cast<float>(shape.blocks));
  Tensor y = Activate(activation, ConvNorm(scope / "conv1", x, shape.channels, {.kernel = 3}));
  y = ConvNorm(scope / "conv2", y, shape.channels, {.kernel = 3}, damping);
  if ((scope / "se").Has(shape.se_hidden > 0)) {
    y = SqueezeExcite(scope / "se", y, shape.se_hidden, activation);
  }
  return Activate(activation, y + x);
}

}  // namespace

std::span<const float> PlaneBalance() {
  static constexpr auto kScales = [] {
    std::array<float, kInputPlanes> scales{};
    for (int plane = 0; plane < kInputPlanes; ++plane)
      scales[plane] = plane < kHistoryPlanes ? 3 : 1;
    scales[kClockPlane] = 0.1f;
    return scales;
  }();
  return kScales;
}

Tensor ConvNorm(const Scope& scope, Tensor x, int channels, const LinearOptions& options,
                float noise_scale) {
  x = Linear(scope, x, channels, options);
  return (scope / "means").Has(true) ? BatchNorm(scope, x, noise_scale) : x;
}

Tensor ResidualTower(const Scope& root, Tensor planes, const NetworkShape& shape,
                     Activation activation) {
  const LinearOptions first{.kernel = 3, .input_scales = PlaneBalance()};
  Tensor x = Activate(activation, ConvNorm(root / "input", planes, shape.channels, first));
  const Scope blocks = root / "residual";
  for (int block = 0, count = blocks.Count(shape.blocks); block < count; ++block) {
    x = ResidualBlock(blocks / block, x, shape, activation);
  }
  return x;
}

}  // namespace salvo
