#include "backends/cpu/precision_choice.h"

#include <algorithm>

#include "base/status_macros.h"
#include "neural/sample_batches.h"

namespace salvo::cpu {
namespace {

const char* NameOf(Precision precision) { return kPrecisionNames[static_cast<size_t>(precision)]; }

// The fastest precision above 8 bits. bf16 is never faster than int16, and rounds more.
Precision FastestWide(const Kernels& kernels, const NetworkTraits& network) {
  // Without VNNI, AVX-512 has no spare port for the additions. int16 then gains only by its size,
  // which matters once the weights no longer fit the caches.
  constexpr int64_t kLargeNetwork = 100'000'000;
  const bool gains = kernels.arithmetic(Precision::kInt16).native &&
                     (kernels.instruction_set != "avx512" || network.multiply_adds > kLargeNetwork);
  return gains ? Precision::kInt16 : Precision::kFp32;
}

// Towers seldom pass, so only those are tried whose verdict will be remembered.
bool IsWorthTryingInt8(const Program& program, const Calibration& calibration) {
  return program.Int8Share() > 0.5 && (program.IsMostlyDense() || calibration.cache_key());
}

// Unless none is chosen, the program is left with these layers in int8 and the others in `wide`.
absl::StatusOr<LayerChoice> ChooseInt8Layers(Program& program, const Calibration& calibration,
                                             Precision wide, bool takes_all) {
  // int8 saves about a third of a layer's time, so fewer would not gain 5%.
  constexpr double kLeastShareOfWork = 0.15;
  const std::vector<Candidate> candidates = program.PrepareInt8(calibration);
  std::set<graph::TensorId> derived;
  const auto trial = [&](const auto& int8) -> absl::StatusOr<std::vector<Answer>> {
    derived = int8;
    RETURN_IF_ERROR(program.DeriveWeights(wide, int8));
    return program.Evaluate(calibration.queries());
  };
  LayerChoice choice{{}, candidates.size(), 1};
  for (const Candidate& candidate : candidates) choice.narrow.insert(candidate.layer);
  if (!takes_all) {
    ASSIGN_OR_RETURN(
        choice, ChooseNarrowLayers(calibration, candidates, "cpu", trial, {}, kLeastShareOfWork));
  }
  if (!choice.narrow.empty() && choice.narrow != derived) {
    RETURN_IF_ERROR(program.DeriveWeights(wide, choice.narrow));
  }
  return choice;
}

// int16 is either far within the bounds or broken, which a few positions show. Without answers from
// a calibration, the program must still be in fp32.
absl::StatusOr<Precision> TryInt16(Program& program, const NetworkTraits& network,
                                   std::vector<Answer> exact) {
  constexpr int64_t kMultiplyAdds = 4'000'000'000;  // An eighth of a second or so.
  const std::vector<Query> queries = SampleQueries(
      network.input, std::clamp<int64_t>(kMultiplyAdds / (network.multiply_adds + 1), 2, 8));
  if (exact.empty()) {
    ASSIGN_OR_RETURN(exact, program.Evaluate(queries));
  }
  SALVO_ASSERT(exact.size() >= queries.size());
  RETURN_IF_ERROR(program.DeriveWeights(Precision::kInt16));
  ASSIGN_OR_RETURN(const std::vector<Answer> rough, program.Evaluate(queries));
  return AccuracyBounds().Admit(MeanDeviation(queries, exact, rough)) ? Precision::kInt16
                                                                      : Precision::kFp32;
}

}  // namespace

absl::StatusOr<ProgramInPrecision> CompileInPrecision(Network network, const Kernels& kernels,
                                                      std::optional<Precision> asked) {
  graph::Graph fused = Program::FuseFor(kernels, std::move(network.graph));
  std::optional<Calibration> calibration;
  if (asked ? asked == Precision::kInt8 : kernels.arithmetic(Precision::kInt8).native) {
    calibration.emplace(fused, network.traits);
  }
  ASSIGN_OR_RETURN(Program program, Program::Compile(std::move(fused), kernels));
  Precision wide =
      asked && asked != Precision::kInt8 ? *asked : FastestWide(kernels, network.traits);
  std::vector<Answer> exact;
  if (calibration && (asked || IsWorthTryingInt8(program, *calibration))) {
    const auto run = [&](std::span<const Query> queries, LayerObserver observer) {
      return program.Evaluate(queries, &observer);
    };
    RETURN_IF_ERROR(calibration->Measure({kernels.instruction_set, run}));
    ASSIGN_OR_RETURN(const LayerChoice choice,
                     ChooseInt8Layers(program, *calibration, wide, asked.has_value()));
    if (!choice.narrow.empty()) {
      return ProgramInPrecision{std::move(program), Precision::kInt8,
                                choice.Describe("int8", NameOf(wide))};
    }
    exact.assign(calibration->exact_answers().begin(), calibration->exact_answers().end());
  }
  if (wide != Precision::kFp32 && asked) {
    RETURN_IF_ERROR(program.DeriveWeights(wide));
  } else if (wide != Precision::kFp32) {
    ASSIGN_OR_RETURN(wide, TryInt16(program, network.traits, std::move(exact)));
  }
  return ProgramInPrecision{std::move(program), wide, NameOf(wide)};
}

}  // namespace salvo::cpu
