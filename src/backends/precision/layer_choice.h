// Decides which layers can run in a narrow arithmetic, such as int8 or sums in fp16, while the
// whole network stays accurate. Nothing is timed, so the choice is the same on every start.
//
// A backend with a device of its own lets the processor do the pass in fp32:
//
//   const graph::Graph fused = Fuse(network.graph, its_own_options);
//   Calibration calibration(fused, network.traits);
//   RETURN_IF_ERROR(calibration.Measure(ObservedRunOnCpu(network)));  // cpu/cpu_backend.h
//   ... scales from calibration.layer(id), and a Candidate for each layer that could be narrow ...
//   ASSIGN_OR_RETURN(const LayerChoice choice,
//                    ChooseNarrowLayers(calibration, candidates, "int8 on " + card, trial));
//   ... makes choice.narrow narrow, and reports choice.Describe("int8", "fp16") ...
//
// For two narrow formats it chooses twice, and the second trial keeps the first choice in place.
#pragma once

#include <set>

#include "backends/comparison.h"
#include "backends/precision/calibration.h"

namespace salvo {

// What `auto` allows, against fp32: a quarter and a half of what a player could notice, as the
// sample is small.
struct AccuracyBounds {
  bool Admit(const Deviation& deviation) const {
    return deviation.policy_divergence <= policy_divergence && deviation.q_error <= q_error;
  }

  double policy_divergence = 0.0005;
  double q_error = 0.005;
};

// A layer that the backend could narrow.
struct Candidate {
  graph::TensorId layer;
  double work;   // What narrowing it saves, in any unit: usually its multiply-adds.
  double noise;  // As LayerCalibration::Int8Noise. Only the proportions between candidates matter.
};

struct LayerChoice {
  // "int8", "int16", or "int8 for 41 of 63 layers (87% of their work), else int16".
  std::string Describe(const std::string& narrow_name, const std::string& wide_name) const;

  std::set<graph::TensorId> narrow;
  size_t candidates = 0;
  double share_of_work = 0;
};

// Evaluates the calibration's queries with just those layers narrow.
using Trial =
    absl::FunctionRef<absl::StatusOr<std::vector<Answer>>(const std::set<graph::TensorId>& narrow)>;

// Tries all the candidates, and then, a few times at most, those that save the most work for their
// estimated error. The choice has passed a trial, unless it is empty. It need not be the last that
// was tried: for a large network it is remembered, and the next start tries nothing. So `mode` must
// name all else that the trials depend on, such as the device and the formats. Less than
// `least_share` of the work would not repay the loss of accuracy, and is not taken.
absl::StatusOr<LayerChoice> ChooseNarrowLayers(const Calibration& calibration,
                                               std::span<const Candidate> candidates,
                                               const std::string& mode, Trial trial,
                                               AccuracyBounds bounds = {},
                                               double least_share = 0.05);

}  // namespace salvo
