#include "backends/comparison.h"

#include <algorithm>
#include <cmath>

#include "backends/cpu/cpu_backend.h"
#include "base/status_macros.h"
#include "neural/evaluation.h"
#include "neural/sample_batches.h"
#include "system/machine.h"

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

std::vector<float> PriorsOf(const Answer& answer, int moves) {
  std::vector<float> priors(moves);
  ExactPriors({answer.logits.data(), priors.size()}, 1, priors.data());
  return priors;
}

float Difference(const Answer& a, const Answer& b, int moves) {
  if (!a.IsFinite(moves) || !b.IsFinite(moves)) return INFINITY;
  float largest = std::max({std::abs(a.q - b.q), std::abs(a.d - b.d), std::abs(a.m - b.m) / 100});
  const std::vector<float> of_a = PriorsOf(a, moves), of_b = PriorsOf(b, moves);
  for (int i = 0; i < moves; ++i) largest = std::max(largest, std::abs(of_a[i] - of_b[i]));
  return largest;
}

}  // namespace

Deviation MeanDeviation(std::span<const Query> queries, std::span<const Answer> exact,
                        std::span<const Answer> rough) {
  Deviation mean;
  const double share = 1.0 / static_cast<double>(queries.size());
  for (size_t i = 0; i < queries.size(); ++i) {
    const std::vector<float> wanted = PriorsOf(exact[i], queries[i].move_count);
    const std::vector<float> given = PriorsOf(rough[i], queries[i].move_count);
    for (size_t move = 0; move < wanted.size(); ++move) {
      constexpr double kFloor = 1e-30;  // Keeps the logarithm finite.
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

absl::StatusOr<Comparison> Comparison::WithCpu(const Network& network) {
  // For so few positions, transforming the weights would take longer than it saves.
  BackendOptions options("", {{"compact", "1024"}});
  const int cores = std::min(AvailableCores(), kComparedPositions);
  ASSIGN_OR_RETURN(const std::unique_ptr<Backend> cpu,
                   kCpuBackend.make({options, cores, [&] { return network; }}));
  return With(*cpu);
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
