// The operations that are defined by a formula for one row of their result (see row.h). Every
// backend runs them as they are written here. Their derivatives are in gradients.cc.
#pragma once

#include <variant>

#include "graph/activation.h"
#include "graph/row.h"

namespace graph::op {

struct Activate {
  SALVO_ANYWHERE void operator()(const auto& row) const {
    const auto x = row.Input(0);
    WithActivation(function, [&](auto f) { row.Set([&](int c) { return f(x[c]).value; }); });
  }

  Activation function;
};

struct Scale {
  SALVO_ANYWHERE void operator()(const auto& row) const {
    const auto x = row.Input(0);
    row.Set([&](int c) { return factor * x[c]; });
  }

  float factor;
};

struct Add {
  SALVO_ANYWHERE void operator()(const auto& row) const {
    const auto x = row.Input(0), y = row.Input(1);
    row.Set([&](int c) { return scale * x[c] + y[c]; });
  }

  float scale = 1;
};

// The shifts are optional.
struct MultiplyAdd {
  SALVO_ANYWHERE void operator()(const auto& row) const {
    const auto x = row.Input(0), factors = row.Input(1), shifts = row.Input(2);
    if (!row.Has(2)) return row.Set([&](int c) { return x[c] * factors[c]; });
    row.Set([&](int c) { return x[c] * factors[c] + shifts[c]; });
  }
};

// With the running statistics. Training takes those of its batch instead.
struct BatchNorm {
  static constexpr float kEpsilon = 1e-5f;  // lc0's files leave it implied.

  static SALVO_ANYWHERE float ScaleOf(float gamma, float variance) {
    return gamma / sqrtf(variance + kEpsilon);
  }

  SALVO_ANYWHERE void operator()(const auto& row) const {
    const auto x = row.Input(0), means = row.Input(1), variances = row.Input(2);
    const auto gammas = row.Input(3), betas = row.Input(4);
    row.Set([&](int c) { return ScaleOf(gammas[c], variances[c]) * (x[c] - means[c]) + betas[c]; });
  }
};

struct LayerNorm {
  // (x - mean) * scale has a mean of 0 and a variance of 1 over the row.
  struct Standardiser {
    SALVO_ANYWHERE float operator()(float x) const { return (x - mean) * scale; }

    float mean;
    float scale;
  };

  SALVO_ANYWHERE Standardiser StandardiserOf(const auto& row, const auto& x) const {
    const float mean = row.Sum([&](int c) { return x[c]; }) / row.width;
    const float squares = row.Sum([&](int c) { return (x[c] - mean) * (x[c] - mean); });
    return {mean, 1 / sqrtf(squares / row.width + epsilon)};
  }

  SALVO_ANYWHERE void operator()(const auto& row) const {
    const auto x = row.Input(0), gammas = row.Input(1), betas = row.Input(2);
    const Standardiser standard = StandardiserOf(row, x);
    row.Set([&](int c) { return standard(x[c]) * gammas[c] + betas[c]; });
  }

  float epsilon;
};

struct MeanOverRows {
  SALVO_ANYWHERE void operator()(const auto& row) const {
    const int rows = row.shape(0).rows;
    row.Set([&](int c) {
      float sum = 0;
      for (int other = 0; other < rows; ++other) sum += row.Input(0, other)[c];
      return sum / rows;
    });
  }
};

// Row r and channel c get the scaled dot product of the first input's row r and the second's row c.
struct PairwiseDots {
  static SALVO_ANYWHERE float ScaleOf(int depth) { return 1 / sqrtf(depth); }

  SALVO_ANYWHERE void operator()(const auto& row) const {
    const int depth = row.shape(0).channels;
    row.Set([&](int c) {
      const auto query = row.Input(0), key = row.Input(1, c);
      float sum = 0;
      for (int i = 0; i < depth; ++i) sum += query[i] * key[i];
      return sum * ScaleOf(depth);
    });
  }
};

struct Transpose {
  SALVO_ANYWHERE void operator()(const auto& row) const {
    row.Set([&](int c) { return row.Input(0, c)[row.index]; });
  }
};

// The same numbers in the same order, in rows of another length.
struct Reshape {
  SALVO_ANYWHERE void operator()(const auto& row) const {
    const int length = row.shape(0).channels;
    const int first = row.index * row.width;
    row.Set([&](int c) { return row.Input(0, (first + c) / length)[(first + c) % length]; });
  }
};

// The input's channels from `first` on. Those that it does not have, on either side, are zero.
struct Slice {
  SALVO_ANYWHERE void operator()(const auto& row) const {
    const auto x = row.Input(0);
    const int end = row.shape(0).channels;
    row.Set([&](int c) { return first + c >= 0 && first + c < end ? x[first + c] : 0; });
  }

  int first;
};

// The first input's channels, then the second's.
struct Join {
  SALVO_ANYWHERE void operator()(const auto& row) const {
    const auto x = row.Input(0), y = row.Input(1);
    const int first = row.shape(0).channels;
    row.Set([&](int c) { return c < first ? x[c] : y[c - first]; });
  }
};

// Cuts each head's equal share of the channels short, or pads it with zeros. Only Fuse makes it.
struct ResizeHeads {
  SALVO_ANYWHERE void operator()(const auto& row) const {
    const auto x = row.Input(0);
    const int from = row.shape(0).channels / heads;
    const int to = row.width / heads;
    row.Set([&](int c) { return c % to < from ? x[c / to * from + c % to] : 0; });
  }

  int heads;
};

// The one list of them: a variant of some other types, and these.
template <typename... Others>
using RowOperationOr =
    std::variant<Others..., Activate, Scale, Add, MultiplyAdd, BatchNorm, LayerNorm, MeanOverRows,
                 PairwiseDots, Transpose, Reshape, Slice, Join, ResizeHeads>;

}  // namespace graph::op
