#include "backends/comparison.h"

#include <algorithm>
#include <cmath>

#include "base/status_macros.h"
#include "chess/fen.h"
#include "chess/movegen.h"
#include "neural/evaluator.h"
#include "neural/sample_positions.h"

namespace salvo {
namespace {

// A prime number of them, so that no tile of boards repeats another.
constexpr int kComparedPositions = 7;

// The queries repeat in a cycle, from one that depends on the size.
absl::StatusOr<std::unique_ptr<Batch>> EvaluateCycle(Backend& backend,
                                                     std::span<const Query> queries, int size) {
  ASSIGN_OR_RETURN(std::unique_ptr<Batch> batch, backend.NewBatch(size));
  for (int i = 0; i < size; ++i) batch->queries()[i] = queries[(size + i) % queries.size()];
  batch->Submit(size, {});
  RETURN_IF_ERROR(batch->Await());
  return batch;
}

float Difference(const Answer& a, const Answer& b, size_t moves) {
  if (!a.IsFinite(static_cast<int>(moves)) || !b.IsFinite(static_cast<int>(moves))) return INFINITY;
  float largest = std::max({std::abs(a.q - b.q), std::abs(a.d - b.d), std::abs(a.m - b.m) / 100});
  std::array<std::array<float, kMaxMoves>, 2> priors;
  ExactPriors({a.logits.data(), moves}, 1, priors[0].data());
  ExactPriors({b.logits.data(), moves}, 1, priors[1].data());
  for (size_t i = 0; i < moves; ++i)
    largest = std::max(largest, std::abs(priors[0][i] - priors[1][i]));
  return largest;
}

}  // namespace

std::vector<Query> SampleQueries(const InputFormat& format, size_t count) {
  std::vector<Query> queries(count);
  for (size_t i = 0; i < count; ++i) {
    const char* const fen = kSamplePositions[(10 + i) % kSamplePositions.size()];
    const chess::Game game(chess::ParseFen(fen)->position);
    WriteQuery(game, chess::LegalMoves(game.position()), format, HistoryFill::kFenOnly, queries[i]);
  }
  return queries;
}

Deviation MeanDeviation(std::span<const Query> queries, std::span<const Answer> exact,
                        std::span<const Answer> rough) {
  Deviation mean;
  const double share = 1.0 / static_cast<double>(queries.size());
  for (size_t i = 0; i < queries.size(); ++i) {
    const size_t moves = queries[i].move_count;
    std::vector<float> wanted(moves);
    std::vector<float> given(moves);
    ExactPriors({exact[i].logits.data(), moves}, 1, wanted.data());
    ExactPriors({rough[i].logits.data(), moves}, 1, given.data());
    for (size_t move = 0; move < moves; ++move) {
      constexpr double kFloor = 1e-30;
      mean.policy_divergence +=
          share * wanted[move] * std::log((wanted[move] + kFloor) / (given[move] + kFloor));
    }
    mean.q_error += share * std::abs(exact[i].q - rough[i].q);
    const auto top = [](const auto& priors) {
      return std::ranges::max_element(priors) - priors.begin();
    };
    if (top(wanted) == top(given)) mean.same_top_move += share;
  }
  return mean;
}

absl::StatusOr<Comparison> Comparison::With(Backend& oracle) {
  Comparison comparison;
  comparison.queries_ = SampleQueries(oracle.traits().network.input, kComparedPositions);
  ASSIGN_OR_RETURN(const std::unique_ptr<Batch> batch,
                   EvaluateCycle(oracle, comparison.queries_, kComparedPositions));
  comparison.answers_.assign(batch->answers().begin(), batch->answers().end());
  return comparison;
}

absl::StatusOr<double> Comparison::LargestError(Backend& backend,
                                                std::span<const int> sizes) const {
  float largest = 0;
  for (const int size : sizes) {
    ASSIGN_OR_RETURN(const std::unique_ptr<Batch> batch, EvaluateCycle(backend, queries_, size));
    for (int i = 0; i < size; ++i) {
      const size_t sample = (size + i) % queries_.size();
      largest = std::max(
          largest, Difference(batch->answers()[i], answers_[sample], queries_[sample].move_count));
    }
  }
  return largest;
}

}  // namespace salvo
