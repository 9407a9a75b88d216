#pragma once

#include <cstddef>

#include "neural/anywhere_math.h"
#include "neural/graph.h"

// The arithmetic of training, other than products and sums over columns. Each formula is written
// once, for one row of a tensor. A device supplies the `Row`:
//
//   row.index, row.width, row.start   Its number, its length, and their product.
//   row.Each(f)                       Calls f(channel) for each channel, in any order or at once.
//   row.Sum(f), row.Max(f)            The same, and gives every caller the combined result.
//   row.Once(f)                       Calls f() once.
//   row.Shortened(width)              The same row with fewer channels.
//
// A result may take the place of an operand.
namespace salvo::formula {

struct Clear {
  template <typename Row>
  SALVO_ANYWHERE void operator()(const Row& row) const {
    row.Each([&](int c) { out[row.start + c] = 0; });
  }

  float* out;
};

// out = scale * x + y
struct Mix {
  template <typename Row>
  SALVO_ANYWHERE void operator()(const Row& row) const {
    const size_t at = row.start;
    if (y) return row.Each([&](int c) { out[at + c] = scale * x[at + c] + y[at + c]; });
    row.Each([&](int c) { out[at + c] = scale * x[at + c]; });
  }

  float* out;
  const float* x;
  float scale;
  const float* y = nullptr;
};

// Copies between layouts. Rows come in groups, which are usually positions.
struct Rearrange {
  struct Strides {
    int group;
    int row;
    int channel = 1;
  };

  template <typename Row>
  SALVO_ANYWHERE void operator()(const Row& row) const {
    const size_t group = row.index / group_rows;
    const size_t within = row.index % group_rows;
    float* const target = out + group * to.group + within * to.row;
    const float* const source = x + group * from.group + within * from.row;
    if (to.channel == 1 && from.channel == 1) {
      return row.Each([&](int c) { target[c] = scale * source[c]; });
    }
    row.Each([&](int c) { target[c * to.channel] = scale * source[c * from.channel]; });
  }

  float* out;
  Strides to;
  const float* x;
  Strides from;
  int group_rows;
  float scale = 1;
};

// out = x * scales + shifts + y * y_scales, with one row of each factor for each group of rows. It
// needs scales or shifts, and both for y.
struct Affine {
  template <typename Row>
  SALVO_ANYWHERE void operator()(const Row& row) const {
    const size_t at = row.start;
    const size_t of = static_cast<size_t>(row.index / group_rows) * row.width;
    if (!scales) return row.Each([&](int c) { out[at + c] = x[at + c] + shifts[of + c]; });
    if (!shifts) return row.Each([&](int c) { out[at + c] = x[at + c] * scales[of + c]; });
    const auto plain = [&](int c) { return x[at + c] * scales[of + c] + shifts[of + c]; };
    if (!y) return row.Each([&](int c) { out[at + c] = plain(c); });
    row.Each([&](int c) { out[at + c] = plain(c) + y[at + c] * y_scales[of + c]; });
  }

  float* out;
  const float* x;
  const float* scales;
  const float* shifts;
  int group_rows = INT32_MAX;
  const float* y = nullptr;
  const float* y_scales = nullptr;
};

// out = function(x) or, given a gradient, that times the function's slope at x.
struct Activate {
  template <typename Row>
  SALVO_ANYWHERE void operator()(const Row& row) const {
    const size_t at = row.start;
    anywhere::WithConstant(function, [&](auto constant) {
      const auto of = [&](int c) {
        return anywhere::Activated<decltype(constant)::value>(x[at + c]);
      };
      if (!gradient) return row.Each([&](int c) { out[at + c] = of(c).value; });
      row.Each([&](int c) { out[at + c] = gradient[at + c] * of(c).slope; });
    });
  }

  float* out;
  const float* x;
  Activation function;
  const float* gradient = nullptr;
};

// A row for each group of a batch normalisation. With a count, first turns the sums of x and of its
// squares into means and variances.
struct NormFactors {
  template <typename Row>
  SALVO_ANYWHERE void operator()(const Row& row) const {
    const size_t at = row.start;
    if (count > 0) {
      row.Each([&](int c) {
        const float mean = means[at + c] /= count;
        const float variance = variances[at + c] / count - mean * mean;
        variances[at + c] = variance < 0 ? 0 : variance;
      });
    }
    row.Each([&](int c) {
      scales[at + c] = gammas[c] / sqrtf(variances[at + c] + op::BatchNorm::kEpsilon);
      shifts[at + c] = betas[c] - means[at + c] * scales[at + c];
    });
  }

  float* scales;
  float* shifts;
  float* means;
  float* variances;
  const float* gammas;
  const float* betas;
  float count;
};

// Takes a group's sums of dy and of dy * x. Turns the latter into the gammas' gradient, and gives
// the factors of dx = dy * scales + x * slopes + offsets.
struct NormFactorsBack {
  template <typename Row>
  SALVO_ANYWHERE void operator()(const Row& row) const {
    row.Each([&](int c) {
      const size_t at = row.start + c;
      const float inverse = 1 / sqrtf(variances[at] + op::BatchNorm::kEpsilon);
      products[at] = (products[at] - means[at] * sums[at]) * inverse;
      slopes[at] = -scales[at] * products[at] * inverse / count;
      offsets[at] = -scales[at] * sums[at] / count - slopes[at] * means[at];
    });
  }

  float* slopes;
  float* offsets;
  float* products;
  const float* sums;
  const float* means;
  const float* variances;
  const float* scales;
  float count;
};

// Gives a row a mean of 0 and a variance of 1, and notes the factor that took.
struct Standardise {
  template <typename Row>
  SALVO_ANYWHERE void operator()(const Row& row) const {
    const float* const in = x + row.start;
    const float mean = row.Sum([&](int c) { return in[c]; }) / row.width;
    const float squares = row.Sum([&](int c) { return (in[c] - mean) * (in[c] - mean); });
    const float factor = 1 / sqrtf(squares / row.width + epsilon);
    row.Each([&](int c) { out[row.start + c] = (in[c] - mean) * factor; });
    row.Once([&] { factors[row.index] = factor; });
  }

  float* out;
  float* factors;
  const float* x;
  float epsilon;
};

// From the gradient of standard * gammas to that of x.
struct StandardiseBack {
  template <typename Row>
  SALVO_ANYWHERE void operator()(const Row& row) const {
    const float* const y = standard + row.start;
    const auto dy = [&](int c) { return gradient[row.start + c] * gammas[c]; };
    const float mean = row.Sum(dy) / row.width;
    const float slope = row.Sum([&](int c) { return dy(c) * y[c]; }) / row.width;
    const float factor = factors[row.index];
    row.Each([&](int c) { out[row.start + c] = factor * (dy(c) - mean - y[c] * slope); });
  }

  float* out;
  const float* gradient;
  const float* standard;
  const float* factors;
  const float* gammas;
};

struct Softmax {
  template <typename Row>
  SALVO_ANYWHERE void operator()(const Row& row) const {
    float* const x = values + row.start;
    const float top = row.Max([&](int c) { return x[c]; });
    const float factor = 1 / row.Sum([&](int c) { return x[c] = anywhere::Exp(x[c] - top); });
    row.Each([&](int c) { x[c] *= factor; });
  }

  float* values;
};

struct SoftmaxBack {
  template <typename Row>
  SALVO_ANYWHERE void operator()(const Row& row) const {
    float* const dy = gradient + row.start;
    const float* const y = probabilities + row.start;
    const float mean = row.Sum([&](int c) { return dy[c] * y[c]; });
    row.Each([&](int c) { dy[c] = y[c] * (dy[c] - mean); });
  }

  float* gradient;
  const float* probabilities;
};

// The promotion channels of op::PairLogits, from its plain ones and each square's four offsets.
struct Promote {
  using Pairs = op::PairLogits;

  template <typename Row>
  SALVO_ANYWHERE void operator()(const Row& row) const {
    float* const moves = logits + static_cast<size_t>(row.index) * Pairs::kChannels;
    const float* const board = offsets + static_cast<size_t>(row.index / 64) * 64 * 4;
    row.Each([&](int c) {
      const int to = Pairs::TargetOf(64 + c);
      moves[64 + c] = moves[to] + board[4 * to + Pairs::PieceOf(64 + c)] + board[4 * to + 3];
    });
  }

  float* logits;
  const float* offsets;
};

// A row for each square, 64 wide: the gradients of its plain moves, and of its offsets.
struct PromoteBack {
  using Pairs = op::PairLogits;

  template <typename Row>
  SALVO_ANYWHERE void operator()(const Row& row) const {
    const int square = row.index % 64;
    const float* const board =
        gradient + static_cast<size_t>(row.index - square) * Pairs::kChannels;
    const auto of = [&](int from, int to, int piece) {
      return to < 56 ? 0 : board[from * Pairs::kChannels + Pairs::PromotionChannel(to % 8, piece)];
    };
    row.Each([&](int to) {
      plain[row.start + to] = board[square * Pairs::kChannels + to] + of(square, to, 0) +
                              of(square, to, 1) + of(square, to, 2);
    });
    float* const ours = offsets + 4 * static_cast<size_t>(row.index);
    float all = 0;
    for (int piece = 0; piece < Pairs::kPieces; ++piece) {
      const float sum =
          square < 56 ? 0 : row.Sum([&](int from) { return of(from, square, piece); });
      row.Once([&] { ours[piece] = sum; });
      all += sum;
    }
    row.Once([&] { ours[Pairs::kPieces] = all; });
  }

  float* plain;
  float* offsets;
  const float* gradient;
};

}  // namespace salvo::formula
