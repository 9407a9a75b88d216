// The formulas (see graph/row.h) on either side of a graph in training: from examples to its input,
// and from its outputs to the losses and their gradients.
#pragma once

#include <variant>

#include "graph/graph.h"
#include "neural/learning/example.h"

namespace salvo::formula {

// A row for each square.
struct ExpandPlanes {
  SALVO_ANYWHERE void operator()(const auto& row) const {
    const Planes& planes = examples[row.position].planes;
    const uint64_t* const masks = planes.masks.data();
    const float clock = planes.clock;
    const uint64_t square = row.index;
    row.Set([&](int c) {
      const auto bit = static_cast<float>(static_cast<int>(masks[c] >> square) & 1);
      return bit * (c == kClockPlane ? clock : 1);
    });
  }

  const Example* examples;
};

// A row for each position. Gives its scores, and adds the gradients of their weighted sum.
struct Losses {
  enum Score { kPolicyLoss, kValueLoss, kMovesLeftLoss, kPolicyHit, kValueHit, kScores };

  // One of the graph's output tensors, or none.
  struct Output {
    const float* values = nullptr;
    float* gradients = nullptr;
    size_t size = 0;              // For one position.
    const int* places = nullptr;  // For a term of the policy: see graph::Lookup.
  };
  struct Weights {
    float policy = 1;
    float value = 1;
    float moves_left = 0.1f;  // It only helps the search to choose among winning moves.
  };

  SALVO_ANYWHERE void operator()(const auto& row) const {
    const Example& example = examples[row.position];
    float* const ours = scores + row.start;
    auto moves = row;
    moves.width = example.move_count;
    ScorePolicy(moves, example, ours);
    row.Once([&] {
      const size_t at = row.position * value.size;
      value.size == 3 ? ScoreWdl(at, example, ours) : ScoreScalar(at, example, ours);
      ScoreMovesLeft(row.position, example, ours);
    });
  }

  // Cross-entropy over the legal moves.
  SALVO_ANYWHERE void ScorePolicy(const auto& moves, const Example& example, float* ours) const {
    const auto for_terms_of = [&](int move, const auto& visit) {
      for (const Output& term : policy) {
        const int place = term.places ? term.places[example.policy_indices[move]] : -1;
        if (place >= 0) visit(term, moves.position * term.size + place);
      }
    };
    const auto logit = [&](int move) {
      float sum = 0;
      for_terms_of(move, [&](const Output& term, size_t at) { sum += term.values[at]; });
      return sum;
    };
    const auto share = [&](int move) { return static_cast<float>(example.shares[move]); };
    const float top = moves.Max(logit);
    const float total = moves.Sum([&](int i) { return graph::Exp(logit(i) - top); });
    const float shares = moves.Sum(share);
    const float surprise = moves.Sum([&](int i) { return share(i) * (top - logit(i)); });
    const float share_of_top = moves.Max([&](int i) { return logit(i) == top ? share(i) : 0; });
    const float largest_share = moves.Max(share);
    moves.Once([&] {
      ours[kPolicyLoss] = logf(total) + surprise / shares;
      ours[kPolicyHit] = share_of_top == largest_share ? 1 : 0;
      // One move after another, as several may share an element.
      for (int i = 0; i < moves.width; ++i) {
        const float error = graph::Exp(logit(i) - top) / total - share(i) / shares;
        const float gradient = weights.policy * error;
        for_terms_of(i, [&](const Output& term, size_t at) { term.gradients[at] += gradient; });
      }
    });
  }

  // 0 for a win, 1 for a draw and 2 for a loss.
  static SALVO_ANYWHERE int Likeliest(float win, float draw, float loss) {
    if (draw >= win && draw >= loss) return 1;
    return win > loss ? 0 : 2;
  }

  // Cross-entropy over the three results.
  SALVO_ANYWHERE void ScoreWdl(size_t at, const Example& example, float* ours) const {
    const float* const logits = value.values + at;
    const float win = (1 + example.q - example.d) / 2;
    const float loss = (1 - example.q - example.d) / 2;
    const int choice = Likeliest(logits[0], logits[1], logits[2]);
    const float top = logits[choice];
    float total = 0;
    for (int i = 0; i < 3; ++i) total += graph::Exp(logits[i] - top);
    ours[kValueLoss] = logf(total);
    for (int i = 0; i < 3; ++i) {
      const float target = i == 0 ? win : (i == 1 ? example.d : loss);
      ours[kValueLoss] += target * (top - logits[i]);
      value.gradients[at + i] += weights.value * (graph::Exp(logits[i] - top) / total - target);
    }
    ours[kValueHit] = choice == Likeliest(win, example.d, loss) ? 1 : 0;
  }

  // The squared error. A hit is nearer to the target than to a result one class away.
  SALVO_ANYWHERE void ScoreScalar(size_t at, const Example& example, float* ours) const {
    const graph::ValueAndSlope q = graph::Activated<graph::Activation::kTanh>(value.values[at]);
    const float error = q.value - example.q;
    ours[kValueLoss] = error * error;
    ours[kValueHit] = fabsf(error) < 0.5f ? 1 : 0;
    value.gradients[at] += weights.value * 2 * error * q.slope;
  }

  // Huber's loss, as lc0 trains it: in units of 20 plies, and linear from 10 plies on.
  SALVO_ANYWHERE void ScoreMovesLeft(size_t at, const Example& example, float* ours) const {
    constexpr float kUnit = 20;
    constexpr float kLinearFrom = 10 / kUnit;
    const bool known = moves_left.values && example.plies_left >= 0;
    const float error = known ? (moves_left.values[at] - example.plies_left) / kUnit : 0;
    const float slope = fabsf(error) > kLinearFrom ? copysignf(kLinearFrom, error) : error;
    ours[kMovesLeftLoss] = slope * (error - slope / 2);
    if (known) moves_left.gradients[at] += weights.moves_left * slope / kUnit;
  }

  float* scores = nullptr;
  const Example* examples = nullptr;
  Output policy[graph::Outputs::kMaxPolicyTerms];
  Output value;
  Output moves_left;
  Weights weights;  // They multiply the gradients, and not the scores.
};

// Like graph::instruction::ForRows.
struct ForExamples {
  std::variant<ExpandPlanes, Losses> formula;
  graph::Operands operands;
};

}  // namespace salvo::formula
