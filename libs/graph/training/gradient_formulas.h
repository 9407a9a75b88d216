// The formulas (see row.h) that only training needs. Unlike an operation's, some write to several
// fp32 arrays, which they point to themselves. `dy` is the gradient of an operation's result.
#pragma once

#include "graph/row_operations.h"

namespace graph::formula {

struct Clear {
  SALVO_ANYWHERE void operator()(const auto& row) const {
    row.Set([](int /*channel*/) { return 0.0f; });
  }
};

struct ActivateBack {
  SALVO_ANYWHERE void operator()(const auto& row) const {
    const auto dy = row.Input(0), x = row.Input(1);
    WithActivation(function,
                   [&](auto f) { row.Set([&](int c) { return dy[c] * f(x[c]).slope; }); });
  }

  Activation function;
};

// A row for each group of a batch normalisation. Turns the group's sums of x and of its squares, in
// place, into means and variances, and gives the factors of y = x * scales + shifts. The result is
// the shifts.
struct BatchNormFactors {
  SALVO_ANYWHERE void operator()(const auto& row) const {
    const auto gammas = row.Input(0), betas = row.Input(1);
    row.Set([&](int c) {
      const size_t at = row.start + c;
      means[at] /= count;
      const float variance = variances[at] / count - means[at] * means[at];
      variances[at] = variance < 0 ? 0 : variance;
      scales[at] = op::BatchNorm::ScaleOf(gammas[c], variances[at]);
      return betas[c] - means[at] * scales[at];
    });
  }

  float* means;
  float* variances;
  float* scales;
  float count;
};

// Takes a group's sums of dy and of dy * x. Turns the latter, in place, into the gammas' gradient,
// and gives the factors of BatchNormBack. The result is the offsets.
struct BatchNormFactorsBack {
  SALVO_ANYWHERE void operator()(const auto& row) const {
    const auto sums = row.Input(0), means = row.Input(1), variances = row.Input(2);
    const auto scales = row.Input(3);
    row.Set([&](int c) {
      const size_t at = row.start + c;
      const float inverse_deviation = op::BatchNorm::ScaleOf(1, variances[c]);
      products[at] = (products[at] - means[c] * sums[c]) * inverse_deviation;
      slopes[at] = -scales[c] * products[at] * inverse_deviation / count;
      return -scales[c] * sums[c] / count - slopes[at] * means[c];
    });
  }

  float* products;
  float* slopes;
  float count;
};

// The slopes and offsets are what x does to y by way of the group's statistics.
struct BatchNormBack {
  SALVO_ANYWHERE void operator()(const auto& row) const {
    const auto dy = row.Input(0), x = row.Input(1), scales = row.Input(2);
    const auto slopes = row.Input(3), offsets = row.Input(4);
    row.Set([&](int c) { return dy[c] * scales[c] + offsets[c] + x[c] * slopes[c]; });
  }
};

// Also gives the standardised x, which the gammas' gradient needs. That may take the place of x.
struct LayerNormBack {
  SALVO_ANYWHERE void operator()(const auto& row) const {
    const auto dy = row.Input(0), x = row.Input(1), gammas = row.Input(2);
    const op::LayerNorm::Standardiser standardise = norm.StandardiserOf(row, x);
    float* const z = standard + row.start;
    const auto dz = [&](int c) { return dy[c] * gammas[c]; };
    const float mean = row.Sum(dz) / row.width;
    const float slope =
        row.Sum([&](int c) { return dz(c) * (z[c] = standardise(x[c])); }) / row.width;
    row.Set([&](int c) { return standardise.scale * (dz(c) - mean - z[c] * slope); });
  }

  op::LayerNorm norm;
  float* standard;
};

// In place: the result must be the input.
struct Softmax {
  SALVO_ANYWHERE void operator()(const auto& row) const {
    const auto x = row.Input(0);
    const float top = row.Max([&](int c) { return x[c]; });
    row.Set([&](int c) { return Exp(x[c] - top); });
    const float factor = 1 / row.Sum([&](int c) { return x[c]; });
    row.Set([&](int c) { return x[c] * factor; });
  }
};

struct SoftmaxBack {
  SALVO_ANYWHERE void operator()(const auto& row) const {
    const auto dy = row.Input(0), y = row.Input(1);
    const float mean = row.Sum([&](int c) { return dy[c] * y[c]; });
    row.Set([&](int c) { return y[c] * (dy[c] - mean); });
  }
};

}  // namespace graph::formula
