// The vocabulary of architectures. Each function checks its operands' shapes, declares any
// parameters under its scope, and appends operations.
//
// The later operands of Add, MultiplyAdd and Join may be parameters, or have one row that serves
// every row. Elsewhere a parameter must first go through Scale, which gives each position a copy.
#pragma once

#include "graph/builder.h"

namespace graph {

// Limits on what a stored network may ask for.
inline constexpr int kMaxChannels = 8192;  // For each cell of the grid; fewer rows may have more.
inline constexpr int kMaxHeads = 128;

// All but the kernel concern only new networks.
struct LinearOptions {
  // Gains in variance. A rectifier halves it again (He et al., 2015).
  static constexpr float kPlainGain = 1;
  static constexpr float kRectifiedGain = 2;
  // Shares of such weights that training starts from. Small ones change faster under AdamW, and a
  // quiet last layer makes the first answers nearly even.
  static constexpr float kUsualStart = 0.5f;
  static constexpr float kQuietStart = 0.1f;

  int kernel = 1;  // Or 3.
  float gain = kRectifiedGain;
  float start = kUsualStart;
  bool has_biases = true;
  float start_bias = 0;
  std::span<const float> input_scales = {};
};

// Declares "weights" and "biases". Biases that are not stored are zero.
Tensor Linear(const Scope& scope, Tensor x, int outputs, const LinearOptions& options = {});
// Draws a new network's parameters for a Linear that comes later.
void DrawLinear(const Scope& scope, int inputs, int outputs, const LinearOptions& options);
// A Linear that never has biases, and whose stored weights must have exactly that many outputs.
Tensor Project(const Scope& scope, Tensor x, int outputs);

// Declares "means", "variances", "gammas" and "betas". Without stored betas, it neither scales nor
// shifts. `noise_scale` multiplies the gammas of a network of pure noise.
Tensor BatchNorm(const Scope& scope, Tensor x, float noise_scale = 1);
// Declares "gammas" and "betas".
Tensor LayerNorm(const Scope& scope, Tensor x, float epsilon);
// Declares "scales" and "shifts", each with a number for every channel of every row.
Tensor ScaleAndShift(const Scope& scope, Tensor x);

Tensor Activate(Activation function, Tensor x);
Tensor Scale(Tensor x, float factor);
// scale * x + y
Tensor Add(Tensor x, Tensor y, float scale = 1);
Tensor MultiplyAdd(Tensor x, Tensor factors, std::optional<Tensor> shifts);
inline Tensor operator+(Tensor x, Tensor y) { return Add(x, y); }
inline Tensor operator*(Tensor x, Tensor y) { return MultiplyAdd(x, y, std::nullopt); }

Tensor MeanOverRows(Tensor x);
Tensor Transpose(Tensor x);
Tensor Reshape(Tensor x, int rows);
Tensor Slice(Tensor x, int first, int channels);
Tensor Join(Tensor x, Tensor y);

// Both work between the cells of the grid.
Tensor PairwiseDots(Tensor queries, Tensor keys);
Tensor Attention(Tensor queries, Tensor keys, Tensor values, int heads,
                 std::optional<Tensor> bias = {});

}  // namespace graph
