// The formulas (see row.h) that turn gradients into new weights. They run over flat arrays that
// hold all of a network's parameters (see parameter_layout.h).
#pragma once

#include "graph/activation.h"

namespace graph::formula {

// An array of these says what to do with each number. They are floats so that loops over them
// vectorise. A statistic's "gradient" is its sum over the batch's groups.
inline constexpr float kOrthogonalised = 2;  // By Muon, and decayed.
inline constexpr float kDecayed = 1;
inline constexpr float kUndecayed = 0;
inline constexpr float kStatistic = -1;

// Numbers that decay toward zero would end as subnormals, which are slow.
SALVO_ANYWHERE float Flushed(float x) { return fabsf(x) < 1e-30f ? 0 : x; }

// Each row's share of the gradient's squared length.
struct SumSquares {
  SALVO_ANYWHERE void operator()(const auto& row) const {
    const auto gradients = row.Input(0), roles = row.Input(1);
    const float sum = row.Sum([&](int c) {
      const float x = gradients[c] * scale;
      return roles[c] == kStatistic ? 0 : x * x;
    });
    row.Once([&] { sums[row.position] = sum; });
  }

  float* sums;
  float scale;
};

// Turns the gradients that are to be orthogonalised into steps with Nesterov's momentum.
struct GatherMomentum {
  SALVO_ANYWHERE void operator()(const auto& row) const {
    const auto gradients = row.Input(0), roles = row.Input(1);
    float* const moments = first_moments + row.start;
    row.Set([&](int c) {
      const bool ours = roles[c] == kOrthogonalised;
      const float gradient = gradients[c] * gradient_scale;
      moments[c] = ours ? Flushed(momentum * moments[c] + gradient) : moments[c];
      return ours ? gradient + momentum * moments[c] : gradients[c];
    });
  }

  float* first_moments;
  float gradient_scale;
  float momentum;
};

struct ToUnitLength {
  SALVO_ANYWHERE void operator()(const auto& row) const {
    constexpr float kShortest = 1e-12f;  // A row of zeros stays one.
    const auto x = row.Input(0);
    const float factor = 1 / (sqrtf(row.Sum([&](int c) { return x[c] * x[c]; })) + kShortest);
    row.Set([&](int c) { return x[c] * factor; });
  }
};

// A whole step of SGD or AdamW, with the running statistics and the averaged weights. An
// orthogonalised "gradient" is its step already.
struct Update {
  // AdamW's usual values, but for a second moment that follows a short run more quickly.
  static constexpr float kSecondMomentum = 0.99f;
  static constexpr float kEpsilon = 1e-8f;

  SALVO_ANYWHERE void operator()(const auto& row) const {
    const auto apply = [&](auto step_for) {
      row.Each([&](int c) {
        const size_t at = row.start + c;
        const bool is_statistic = roles[at] == kStatistic;
        const float old = weights[at];
        const float step = step_for(at, is_statistic ? 0 : gradients[at] * gradient_scale);
        const float learnt = old - rate * (step + (roles[at] >= kDecayed ? decay : 0) * old);
        const float tracked = old + statistics_rate * (gradients[at] / groups - old);
        weights[at] = Flushed(is_statistic ? tracked : learnt);
        average[at] = Flushed(average[at] + average_rate * (weights[at] - average[at]));
      });
    };
    if (!second) {
      return apply([&](size_t at, float gradient) {
        first[at] = Flushed(momentum * first[at] + gradient);
        return gradient + momentum * first[at];  // Nesterov's.
      });
    }
    apply([&](size_t at, float gradient) {
      const bool is_step = roles[at] == kOrthogonalised;
      const float moment = Flushed(first[at] + (1 - momentum) * (gradient - first[at]));
      first[at] = is_step ? first[at] : moment;
      second[at] = Flushed(second[at] + (1 - kSecondMomentum) * (gradient * gradient - second[at]));
      const float step = moment * first_scale / (sqrtf(second[at] * second_scale) + kEpsilon);
      return is_step ? gradients[at] : step;
    });
  }

  float* weights;
  float* average;
  float* first;   // The moments.
  float* second;  // Null for SGD.
  const float* gradients;
  const float* roles;
  float gradient_scale;
  float rate;
  float decay;
  float momentum;
  float first_scale;  // These two make up for moments that began at zero.
  float second_scale;
  float groups;
  float statistics_rate;
  float average_rate;
};

}  // namespace graph::formula
