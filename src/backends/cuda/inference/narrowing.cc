#include "backends/cuda/inference/narrowing.h"

#include "absl/strings/str_cat.h"
#include "backends/cpu/cpu_backend.h"
#include "backends/precision/layer_choice.h"
#include "base/status_macros.h"

namespace salvo::cuda {
namespace {

using Layers = std::set<graph::TensorId>;

// Whoever asks for int8 accepts up to what a player could notice.
constexpr AccuracyBounds kBoundsOnRequest{.policy_divergence = 0.002, .q_error = 0.01};

// The dense layers, each with the noise that fp16 sums would add: every step of a sum rounds.
std::vector<Candidate> DenseCandidates(const graph::Graph& fused, const DeviceNetwork& on_device) {
  std::vector<Candidate> candidates;
  for (graph::TensorId id = 0; id < fused.size(); ++id) {
    const auto* const layer = fused.At<graph::op::Layer>(id);
    if (!layer || layer->is_convolution() || !on_device.step(id).runs) continue;
    const auto [outputs, inputs, taps] = layer->product.dimensions;
    const double depth = 1.0 * inputs * taps;
    candidates.push_back({id, depth * outputs * fused.shape(id).rows, depth});
  }
  return candidates;
}

LayerChoice AllOf(std::span<const Candidate> candidates) {
  LayerChoice choice{{}, candidates.size(), 1};
  for (const Candidate& candidate : candidates) choice.narrow.insert(candidate.layer);
  return choice;
}

class Narrower : Narrowing {
 public:
  explicit Narrower(const Narrowing& task) : Narrowing(task) {}

  absl::StatusOr<std::string> Run() {
    double work = 0;
    for (const Candidate& candidate : dense_) work += candidate.work;
    // The few dense layers of a tower would not repay calibrating it.
    const bool mostly_dense = 2 * work > static_cast<double>(network.traits.multiply_adds);
    const bool chooses = mostly_dense && settings.tune;
    const bool tries_sums = chooses && settings.fp16_sums == Toggle::kAuto;
    const bool tries_int8 =
        settings.int8 == Toggle::kOn || (settings.int8 == Toggle::kAuto && chooses && has_int8);
    if (tries_int8 || tries_sums) {
      calibration_.emplace(fused, network.traits);
      RETURN_IF_ERROR(calibration_->Measure(ObservedRunOnCpu(network)));
    }
    // The sums come first, as they gain as much for far less error.
    if (settings.fp16_sums == Toggle::kOn) sums_ = AllOf(dense_);
    if (tries_sums) RETURN_IF_ERROR(ChooseSums());
    if (tries_int8) RETURN_IF_ERROR(ChooseInt8());
    Apply(int8_.narrow, SumsInPlay());
    if (!mostly_dense && !tries_int8) return "";
    const std::string sums =
        sums_.Describe(tries_sums ? "fp16 sums where faster" : "fp16 sums", "fp32 sums");
    if (!tries_int8) return sums;
    return absl::StrCat(int8_.Describe("int8", int8_.narrow.empty() ? "no int8" : "fp16"),
                        " for the encoders; ", sums);
  }

 private:
  Arithmetic SumsInPlay() const {
    return settings.fp16_sums == Toggle::kOn ? Arithmetic::kFp16Sums : Arithmetic::kFasterSums;
  }

  void Apply(const Layers& int8, Arithmetic sums) {
    for (const Candidate& candidate : dense_) {
      const graph::TensorId id = candidate.layer;
      const Arithmetic wide = sums_.narrow.contains(id) ? sums : Arithmetic::kFp32Sums;
      on_device.SetArithmetic(id, int8.contains(id) ? Arithmetic::kInt8 : wide);
    }
  }

  // The sample, repeated to fill a batch of that size. It also gives the card's time.
  absl::StatusOr<std::vector<Answer>> Evaluate(size_t size, Trace& trace) const {
    const std::span<const Query> sample = calibration_->queries();
    ASSIGN_OR_RETURN(const std::unique_ptr<Batch> batch, backend.NewBatch(static_cast<int>(size)));
    RETURN_IF_ERROR(batch->TraceInto(trace));
    for (size_t i = 0; i < size; ++i) batch->queries()[i] = sample[i % sample.size()];
    batch->Submit(static_cast<int>(size), {});
    RETURN_IF_ERROR(batch->Await());
    return std::vector(batch->answers().begin(), batch->answers().end());
  }

  // Every layer that may sum in fp16 does so here, whatever is faster at this size.
  absl::StatusOr<std::vector<Answer>> TrialWith(const Layers& int8) {
    Apply(int8, Arithmetic::kFp16Sums);
    Trace trace;
    return Evaluate(calibration_->queries().size(), trace);
  }

  absl::StatusOr<double> SecondsWith(const Layers& int8) {
    constexpr int kUsualBatch = 128;
    Apply(int8, SumsInPlay());
    Trace trace;
    // Each stream's first batch tunes and captures.
    for (int round = 0; round <= settings.streams; ++round)
      RETURN_IF_ERROR(Evaluate(std::min(kUsualBatch, settings.max_batch), trace).status());
    return trace.compute;
  }

  std::string NameOfTrials(const char* format) const {
    return absl::StrCat(format, " on ", device.name, " ", device.driver_version, " ",
                        settings.cutlass, " ", has_int8, " ", settings.fp16_sums, " ",
                        sums_.share_of_work);
  }

  absl::Status ChooseSums() {
    const auto trial = [&](const Layers& narrow) {
      sums_.narrow = narrow;
      return TrialWith({});
    };
    ASSIGN_OR_RETURN(sums_,
                     ChooseNarrowLayers(*calibration_, dense_, NameOfTrials("fp16 sums"), trial));
    return absl::OkStatus();
  }

  absl::Status ChooseInt8() {
    constexpr double kLeastGain = 1.05;
    std::vector<Candidate> candidates;
    for (const Candidate& candidate : dense_) {
      const graph::TensorId id = candidate.layer;
      if (!on_device.CanTakeInt8(id)) continue;
      const LayerCalibration& calibration = calibration_->layer(id);
      RETURN_IF_ERROR(on_device.UploadInt8(
          id, Int8Layer::From(fused.At<graph::op::Layer>(id)->product, calibration,
                              on_device.Channels(fused.InputOf(id)), on_device.Channels(id))));
      candidates.push_back({id, candidate.work, calibration.Int8Noise()});
    }
    int8_ = AllOf(candidates);
    if (settings.int8_everywhere) return absl::OkStatus();
    const bool asked = settings.int8 == Toggle::kOn;
    ASSIGN_OR_RETURN(int8_, ChooseNarrowLayers(
                                *calibration_, candidates, NameOfTrials("int8"),
                                [&](const Layers& narrow) { return TrialWith(narrow); },
                                asked ? kBoundsOnRequest : AccuracyBounds()));
    if (asked || int8_.narrow.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(const double without, SecondsWith({}));
    ASSIGN_OR_RETURN(const double with, SecondsWith(int8_.narrow));
    if (kLeastGain * with > without) int8_ = {};
    return absl::OkStatus();
  }

  const std::vector<Candidate> dense_ = DenseCandidates(fused, on_device);
  std::optional<Calibration> calibration_;
  LayerChoice sums_;
  LayerChoice int8_;
};

}  // namespace

absl::StatusOr<std::string> Narrowing::Choose() const { return Narrower(*this).Run(); }

}  // namespace salvo::cuda
