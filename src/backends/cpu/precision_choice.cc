#include "backends/cpu/precision_choice.h"

#include <algorithm>

#include "base/status_macros.h"
#include "neural/sample_batches.h"

namespace salvo::cpu {
namespace {

const char* NameOf(Precision precision) { return kPrecisionNames[static_cast<size_t>(precision)]; }

// bf16 is never faster than int16, and rounds more.
bool GainsFromInt16(const Kernels& kernels, const NetworkTraits& network) {
  // Without VNNI, AVX-512 has no spare port for the additions. int16 then gains only by its size,
  // which matters once the weights no longer fit the caches.
  constexpr int64_t kLargeNetwork = 100'000'000;
  return kernels.arithmetic(Precision::kInt16).native &&
         (kernels.instruction_set != "avx512" || network.multiply_adds > kLargeNetwork);
}

// int16 is either far within the bounds or broken, which a few positions show.
absl::StatusOr<Precision> TryInt16(Program& program, const NetworkTraits& network) {
  constexpr int64_t kMultiplyAdds = 4'000'000'000;  // An eighth of a second or so.
  if (!GainsFromInt16(program.kernels(), network)) return Precision::kFp32;
  const std::vector<Query> queries = SampleQueries(
      network.input, std::clamp<int64_t>(kMultiplyAdds / (network.multiply_adds + 1), 2, 8));
  ASSIGN_OR_RETURN(const std::vector<Answer> exact, program.Evaluate(queries));
  RETURN_IF_ERROR(program.DeriveWeights(Precision::kInt16));
  ASSIGN_OR_RETURN(const std::vector<Answer> rough, program.Evaluate(queries));
  if (AccuracyBounds().Admit(MeanDeviation(queries, exact, rough))) return Precision::kInt16;
  RETURN_IF_ERROR(program.DeriveWeights(Precision::kFp32));
  return Precision::kFp32;
}

}  // namespace

absl::StatusOr<ProgramInPrecision> CompileInPrecision(Network network, const Kernels& kernels,
                                                      std::optional<Precision> precision) {
  graph::Graph fused = Program::FuseFor(kernels, std::move(network.graph));
  std::optional<Calibration> calibration;
  if (precision ? precision == Precision::kInt8 : kernels.arithmetic(Precision::kInt8).native) {
    calibration.emplace(fused, network.traits);
  }
  ASSIGN_OR_RETURN(Program program, Program::Compile(std::move(fused), kernels));
  if (calibration && (precision || program.IsMostlyDense())) {
    const auto run = [&](std::span<const Query> queries, LayerObserver observer) {
      return program.Evaluate(queries, &observer);
    };
    RETURN_IF_ERROR(calibration->Measure({kernels.instruction_set, run}));
    const std::vector<Candidate> candidates = program.Int8Candidates(*calibration);
    LayerChoice choice{{}, candidates.size()};
    for (const Candidate& candidate : candidates) choice.narrow.insert(candidate.layer);
    const auto trial = [&](const auto& int8) -> absl::StatusOr<std::vector<Answer>> {
      RETURN_IF_ERROR(program.DeriveWeights(Precision::kInt16, int8));
      return program.Evaluate(calibration->queries());
    };
    if (!precision) {
      ASSIGN_OR_RETURN(choice, ChooseNarrowLayers(*calibration, candidates, "cpu", trial));
    }
    const bool narrows = precision || !choice.narrow.empty();
    RETURN_IF_ERROR(
        program.DeriveWeights(narrows ? Precision::kInt16 : Precision::kFp32, choice.narrow));
    if (narrows) {
      return ProgramInPrecision{std::move(program), Precision::kInt16,
                                choice.Describe("int8", "int16")};
    }
  }
  if (!precision) {
    ASSIGN_OR_RETURN(precision, TryInt16(program, network.traits));
  } else if (precision != Precision::kFp32) {
    RETURN_IF_ERROR(program.DeriveWeights(*precision));
  }
  return ProgramInPrecision{std::move(program), *precision, NameOf(*precision)};
}

}  // namespace salvo::cpu
