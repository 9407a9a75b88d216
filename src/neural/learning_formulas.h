#pragma once

#include "neural/formulas.h"
#include "neural/learning/example.h"

// The formulas around a graph: from examples to its input, and from its outputs to new weights.
namespace salvo::formula {

// A row for each square.
struct Expand {
  template <typename Row>
  SALVO_ANYWHERE void operator()(const Row& row) const {
    const Planes& planes = examples[row.index / kSquares].planes;
    const uint64_t* const masks = planes.masks.data();
    const float clock = planes.clock;
    const uint64_t square = row.index % kSquares;
    row.Each([&](int c) {
      out[row.start + c] = static_cast<float>(static_cast<int>(masks[c] >> square) & 1) *
                           (c == kClockPlane ? clock : 1);
    });
  }

  float* out;
  const Example* examples;
};

// A row for each position. Gives its scores, and the gradients of their weighted sum. Those of
// illegal moves must be zero already.
struct Losses {
  enum Score { kPolicyLoss, kValueLoss, kMovesLeftLoss, kPolicyHit, kValueHit, kScores };

  struct Head {
    const float* output = nullptr;
    float* gradient = nullptr;
    int size = 0;
    float weight = 0;
  };

  template <typename Row>
  SALVO_ANYWHERE void operator()(const Row& row) const {
    const Example& example = examples[row.index];
    float* const ours = scores + static_cast<size_t>(row.index) * kScores;
    ScorePolicy(row.Shortened(example.move_count), example, ours);
    row.Once([&] {
      const size_t at = static_cast<size_t>(row.index) * value.size;
      value.size == 3 ? ScoreWdl(at, example, ours) : ScoreScalar(at, example, ours);
      ScoreMovesLeft(row.index, example, ours);
    });
  }

  // Cross-entropy over the legal moves.
  template <typename Row>
  SALVO_ANYWHERE void ScorePolicy(const Row& moves, const Example& example, float* ours) const {
    const auto at = [&](int i) {
      return static_cast<size_t>(moves.index) * policy.size + places[example.policy_indices[i]];
    };
    const auto logit = [&](int i) { return policy.output[at(i)]; };
    const auto share = [&](int i) { return static_cast<float>(example.shares[i]); };
    const float top = moves.Max(logit);
    const float total = moves.Sum([&](int i) { return anywhere::Exp(logit(i) - top); });
    const float shares = moves.Sum(share);
    const float surprise = moves.Sum([&](int i) { return share(i) * (top - logit(i)); });
    const bool hit =
        moves.Max([&](int i) { return logit(i) == top ? share(i) : 0; }) == moves.Max(share);
    const float weight = policy.weight * *scale;
    moves.Each([&](int i) {
      policy.gradient[at(i)] = weight * (anywhere::Exp(logit(i) - top) / total - share(i) / shares);
    });
    moves.Once([&] {
      ours[kPolicyLoss] = logf(total) + surprise / shares;
      ours[kPolicyHit] = hit ? 1 : 0;
    });
  }

  SALVO_ANYWHERE static int Likeliest(float win, float draw, float loss) {
    return draw >= win && draw >= loss ? 1 : (win > loss ? 0 : 2);
  }

  SALVO_ANYWHERE void ScoreWdl(size_t at, const Example& example, float* ours) const {
    const float* const logits = value.output + at;
    const float win = (1 + example.q - example.d) / 2;
    const float loss = (1 - example.q - example.d) / 2;
    const int choice = Likeliest(logits[0], logits[1], logits[2]);
    const float top = logits[choice];
    float total = 0;
    for (int i = 0; i < 3; ++i) total += anywhere::Exp(logits[i] - top);
    ours[kValueLoss] = logf(total);
    for (int i = 0; i < 3; ++i) {
      const float target = i == 0 ? win : (i == 1 ? example.d : loss);
      ours[kValueLoss] += target * (top - logits[i]);
      value.gradient[at + i] =
          value.weight * *scale * (anywhere::Exp(logits[i] - top) / total - target);
    }
    ours[kValueHit] = choice == Likeliest(win, example.d, loss) ? 1 : 0;
  }

  SALVO_ANYWHERE void ScoreScalar(size_t at, const Example& example, float* ours) const {
    const anywhere::Sloped q = anywhere::Activated<Activation::kTanh>(value.output[at]);
    const float error = q.value - example.q;
    ours[kValueLoss] = error * error;
    ours[kValueHit] = fabsf(error) < 0.5f ? 1 : 0;
    value.gradient[at] = value.weight * *scale * 2 * error * q.slope;
  }

  // Huber's loss, in units of 20 plies, and linear from 10 plies on.
  SALVO_ANYWHERE void ScoreMovesLeft(size_t at, const Example& example, float* ours) const {
    constexpr float kUnit = 20;
    const bool known = moves_left.output && example.plies_left >= 0;
    const float error = known ? (moves_left.output[at] - example.plies_left) / kUnit : 0;
    const float slope = error < -0.5f ? -0.5f : (error > 0.5f ? 0.5f : error);
    ours[kMovesLeftLoss] = slope * (error - slope / 2);
    if (moves_left.output) moves_left.gradient[at] = moves_left.weight * *scale * slope / kUnit;
  }

  float* scores;
  const Example* examples;
  const int* places;   // Of each policy index, in a position's policy output.
  const float* scale;  // Multiplies every gradient.
  Head policy;
  Head value;
  Head moves_left;
};

// What a number among the parameters is. A statistic's "gradient" is its sum over the batch's
// groups.
inline constexpr float kOrthogonalised = 2;  // And decayed.
inline constexpr float kDecayed = 1;
inline constexpr float kUndecayed = 0;
inline constexpr float kStatistic = -1;

// Subnormal numbers are slow.
SALVO_ANYWHERE float Flushed(float x) { return fabsf(x) < 1e-30f ? 0 : x; }

// Each row's share of the gradient's squared length.
struct SumSquares {
  template <typename Row>
  SALVO_ANYWHERE void operator()(const Row& row) const {
    const float sum = row.Sum([&](int c) {
      const float x = gradients[row.start + c] * scale;
      return roles[row.start + c] == kStatistic ? 0 : x * x;
    });
    row.Once([&] { out[row.index] = sum; });
  }

  float* out;
  const float* gradients;
  const float* roles;
  float scale;
};

// Turns the gradients that are to be orthogonalised into steps with Nesterov's momentum.
struct GatherMomentum {
  template <typename Row>
  SALVO_ANYWHERE void operator()(const Row& row) const {
    row.Each([&](int c) {
      const size_t at = row.start + c;
      const bool ours = roles[at] == kOrthogonalised;
      const float gradient = gradients[at] * gradient_scale;
      first[at] = ours ? Flushed(momentum * first[at] + gradient) : first[at];
      gradients[at] = ours ? gradient + momentum * first[at] : gradients[at];
    });
  }

  float* gradients;
  float* first;
  const float* roles;
  float gradient_scale;
  float momentum;
};

struct ToUnitLength {
  template <typename Row>
  SALVO_ANYWHERE void operator()(const Row& row) const {
    float* const x = values + row.start;
    const float factor = 1 / (sqrtf(row.Sum([&](int c) { return x[c] * x[c]; })) + 1e-12f);
    row.Each([&](int c) { x[c] *= factor; });
  }

  float* values;
};

// A whole step of the optimiser, with the running statistics and the averaged weights. An
// orthogonalised "gradient" is its step already.
struct Update {
  template <typename Row>
  SALVO_ANYWHERE void operator()(const Row& row) const {
    const auto apply = [&](auto direction) {
      row.Each([&](int c) {
        const size_t at = row.start + c;
        const float old = weights[at];
        const float step =
            direction(at, roles[at] == kStatistic ? 0 : gradients[at] * gradient_scale);
        const float learnt = old - rate * (step + (roles[at] >= kDecayed ? decay : 0) * old);
        const float tracked = old + statistics_rate * (gradients[at] / groups - old);
        weights[at] = Flushed(roles[at] == kStatistic ? tracked : learnt);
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
      const bool ready = roles[at] == kOrthogonalised;
      const float moment = Flushed(first[at] + (1 - momentum) * (gradient - first[at]));
      first[at] = ready ? first[at] : moment;
      second[at] = Flushed(second[at] + (1 - kSecondMomentum) * (gradient * gradient - second[at]));
      const float step = moment * first_scale / (sqrtf(second[at] * second_scale) + 1e-8f);
      return ready ? gradients[at] : step;
    });
  }

  static constexpr float kSecondMomentum = 0.99f;

  float* weights;
  float* average;
  float* first;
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

}  // namespace salvo::formula
