#include "backends/cpu/precision_choice.h"

#include <algorithm>

#include "backends/comparison.h"
#include "base/status_macros.h"
#include "neural/sample_batches.h"

namespace salvo::cpu {
namespace {

// Fastest first. bf16 is never faster than int16, and rounds more.
std::vector<Precision> FasterThanFp32(const Program& program, const NetworkTraits& network) {
  const Kernels& kernels = program.kernels();
  const bool has_dot_products = kernels.arithmetic(Precision::kInt8).native;
  std::vector<Precision> precisions;
  if (has_dot_products && program.IsMostlyDense()) precisions.push_back(Precision::kInt8);
  // Without VNNI, AVX-512 has no spare port for the additions. int16 then gains only by its size,
  // which matters once the weights no longer fit the caches.
  constexpr int64_t kLargeNetwork = 100'000'000;
  const bool gains = has_dot_products || kernels.instruction_set != "avx512" ||
                     network.multiply_adds > kLargeNetwork;
  if (gains && kernels.arithmetic(Precision::kInt16).native)
    precisions.push_back(Precision::kInt16);
  return precisions;
}

size_t SampleCount(const NetworkTraits& network, Precision precision) {
  constexpr int64_t kMultiplyAdds = 16'000'000'000;  // Half a second or so on one core.
  const int64_t affordable = kMultiplyAdds / (network.multiply_adds + 1);
  // int16 is either far within the limits or broken, which a few positions show.
  return precision == Precision::kInt8 ? std::clamp<int64_t>(affordable, 6, 32)
                                       : std::clamp<int64_t>(affordable / 4, 2, 8);
}

std::vector<Answer> AnswersTo(std::span<const Query> queries, const Program& program,
                              const Pages& workspace) {
  std::vector<Answer> answers(queries.size());
  ThreadTeam alone;
  for (size_t first = 0; first < queries.size(); first += program.pass_size()) {
    const size_t count = std::min<size_t>(program.pass_size(), queries.size() - first);
    program.Run(queries.subspan(first, count), std::span(answers).subspan(first, count), workspace,
                alone, {});
  }
  return answers;
}

}  // namespace

absl::StatusOr<Precision> DeriveFastestAccurateWeights(Program& program,
                                                       const NetworkTraits& network,
                                                       const Pages& workspace) {
  // A quarter and a half of what a player could notice, as the sample is small.
  constexpr double kMostDivergence = 0.0005;
  constexpr double kMostQError = 0.005;
  const std::vector<Precision> candidates = FasterThanFp32(program, network);
  const std::vector<Query> queries =
      SampleQueries(network.input, candidates.empty() ? 0 : SampleCount(network, candidates[0]));
  const std::vector<Answer> exact = AnswersTo(queries, program, workspace);
  for (const Precision precision : candidates) {
    RETURN_IF_ERROR(program.DeriveWeights(precision));
    const Deviation deviation =
        MeanDeviation(queries, exact, AnswersTo(queries, program, workspace));
    if (deviation.policy_divergence <= kMostDivergence && deviation.q_error <= kMostQError) {
      return precision;
    }
  }
  RETURN_IF_ERROR(program.DeriveWeights(Precision::kFp32));
  return Precision::kFp32;
}

}  // namespace salvo::cpu
