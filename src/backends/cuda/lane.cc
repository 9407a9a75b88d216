#include "backends/cuda/lane.h"

#include <algorithm>

#include "base/status_macros.h"

namespace salvo::cuda {

absl::StatusOr<Lane> Lane::Create(const DeviceNetwork& network, Convolver& convolver,
                                  const Settings& settings, const DeviceInfo& device) {
  const bool half = convolver.half();
  ASSIGN_OR_RETURN(Stream stream, NewStream());
  ASSIGN_OR_RETURN(
      MatrixMultiplier multiplier,
      MatrixMultiplier::Create(stream.get(), half ? CUDA_R_16F : CUDA_R_32F,
                               half ? UsesTensorCores(settings, device) : settings.tf32));
  Lane lane(network, convolver, std::move(stream), std::move(multiplier));
  lane.captures_ = settings.graph_capture;
  lane.has_mma_ = half && UsesTensorCores(settings, device) && device.capability >= 75;

  const size_t positions = settings.max_batch;
  const size_t bytes_each = positions * (half ? 2 : 4);
  for (const size_t size : network.buffer_sizes) {
    DeviceMemory& buffer = lane.buffers_.emplace_back();
    if (size == 0) continue;
    ASSIGN_OR_RETURN(buffer, Allocate(size * bytes_each));
  }
  ASSIGN_OR_RETURN(lane.means_, Allocate(positions * network.most_channels * sizeof(float)));
  ASSIGN_OR_RETURN(lane.queries_, Allocate(positions * sizeof(Query)));
  ASSIGN_OR_RETURN(lane.answers_, Allocate(positions * sizeof(Answer)));
  RETURN_IF_ERROR(
      convolver.AddStream(lane.stream(), std::ranges::max(network.buffer_sizes) * bytes_each));
  return lane;
}

// A graph freezes its kernels' arguments, so the first and last kernels stay outside it.
absl::Status Lane::Enqueue(const Query* queries, Answer* answers, int positions, int boards) {
  RETURN_IF_ERROR(
      Check(ExpandPlanes(queue(), boards, {queries, positions, buffers_[network_->planes].get()}),
            "launching"));
  RETURN_IF_ERROR(captures_ ? ReplayLayers(boards) : EnqueueLayers(boards));
  const HeadLayer moves_left = network_->moves_left ? Placed(*network_->moves_left) : HeadLayer{};
  return Check(ComputeHeads(queue(), positions,
                            {queries, answers, network_->policy_places, Placed(network_->policy),
                             Placed(network_->value), moves_left}),
               "launching");
}

absl::Status Lane::ReplayLayers(int boards) {
  if (const auto replay = replays_.find(boards); replay != replays_.end()) {
    return Check(cudaGraphLaunch(replay->second.get(), stream()), "replaying a graph");
  }
  // The first run tunes, and lets the libraries do what they may not during a capture.
  RETURN_IF_ERROR(EnqueueLayers(boards));
  ASSIGN_OR_RETURN(Replay replay, Capture(stream(), [&] { return EnqueueLayers(boards); }));
  replays_[boards] = std::move(replay);
  return absl::OkStatus();
}

absl::Status Lane::EnqueueLayers(int boards) {
  for (const auto& step : network_->steps) {
    RETURN_IF_ERROR(std::visit([&](const auto& kind) { return EnqueueStep(kind, boards); }, step));
  }
  return absl::OkStatus();
}

absl::Status Lane::EnqueueStep(const DeviceNetwork::Rearrangement& step, int boards) const {
  RearrangeArguments arguments = step.arguments;
  arguments.first.data = Buffer(step.first);
  if (step.second) arguments.second.data = Buffer(step.second);
  arguments.output = Buffer(step.output);
  return Check(Rearrange(queue(), boards, arguments), "launching");
}

absl::Status Lane::EnqueueStep(const DeviceNetwork::Gates& step, int boards) const {
  GateArguments arguments = step.arguments;
  arguments.input = Buffer(step.input);
  arguments.output = Buffer(step.output);
  return Check(ApplyGates(queue(), boards, arguments), "launching");
}

absl::Status Lane::EnqueueStep(const DeviceNetwork::Attention& step, int boards) const {
  AttentionArguments arguments = step.arguments;
  arguments.projections = Buffer(step.input);
  arguments.pair_biases = Buffer(step.pair_biases);
  arguments.output = Buffer(step.output);
  return Check(Attend(queue(), boards, has_mma_, arguments), "launching");
}

absl::Status Lane::EnqueueStep(const DeviceNetwork::Layer& layer, int boards) {
  const void* const input = Buffer(layer.input);
  const Epilogue epilogue{layer.biases, Buffer(layer.residual), layer.activation,
                          Buffer(layer.output), layer.outputs};
  if (!layer.filters) {
    const int rows = boards * layer.rows;
    RETURN_IF_ERROR(multiplier_.Enqueue(input, layer.weights, epilogue.output, rows, layer.inputs,
                                        layer.outputs));
    if (!layer.biases) return absl::OkStatus();
    if (!layer.norm) return Check(FinishInPlace(queue(), rows, epilogue), "launching");
    NormArguments norm = *layer.norm;
    norm.epilogue = epilogue;
    norm.rows = rows;
    return Check(FinishAndNormalise(queue(), norm), "launching");
  }
  if (!layer.excitation)
    return convolver_->Enqueue(stream(),
                               {*layer.filters, boards, input, layer.inputs, epilogue, nullptr});

  // The gates depend on every channel, so the residual and the activation wait for a second kernel.
  auto* const means = static_cast<float*>(means_.get());
  const Epilogue biased{layer.biases, nullptr, Activation::kNone, epilogue.output, layer.outputs};
  RETURN_IF_ERROR(
      convolver_->Enqueue(stream(), {*layer.filters, boards, input, layer.inputs, biased, means}));
  ExciteArguments excitation = *layer.excitation;
  excitation.means = means;
  excitation.epilogue = epilogue;
  excitation.epilogue.biases = layer.excitation->epilogue.biases;
  return Check(Excite(queue(), boards, excitation), "launching");
}

HeadLayer Lane::Placed(const DeviceNetwork::Head& head) const {
  HeadLayer layer = head.layer;
  layer.input = Buffer(head.input);
  layer.keys = Buffer(head.keys);
  return layer;
}

}  // namespace salvo::cuda
