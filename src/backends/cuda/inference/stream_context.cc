#include "backends/cuda/inference/stream_context.h"

#include "backends/cuda/runtime/launch_timer.h"
#include "base/status_macros.h"

namespace salvo::cuda {

absl::Status StreamContext::Start(const Settings& settings, const DeviceInfo& device) {
  const bool half = convolver_.half();
  const bool tensor_cores = half ? UsesTensorCores(settings, device) : settings.tf32;
  captures_ = settings.graph_capture;
  has_mma_ = half && tensor_cores && device.kernel_capability >= kTuring;
  for (Track* const track : {&main_, &side_}) {
    if (track == &side_ && !network_.HasSideBranches()) continue;
    // A side branch is a long chain of small kernels, which must not queue behind a large one.
    ASSIGN_OR_RETURN(track->stream, NewStream(/*urgent=*/track == &side_));
    RETURN_IF_ERROR(track->cublas.Start(device, track->stream.get(), half ? CUDA_R_16F : CUDA_R_32F,
                                        tensor_cores));
  }
  ASSIGN_OR_RETURN(junction_, NewEvent(/*timed=*/false));

  const size_t positions = settings.max_batch;
  const size_t bytes_each = positions * (half ? 2 : 4);
  for (const size_t size : network_.buffer_sizes()) {
    ASSIGN_OR_RETURN(buffers_.emplace_back(), Allocate(size * bytes_each));
  }
  const size_t largest = std::ranges::max(network_.buffer_sizes());
  ASSIGN_OR_RETURN(means_, Allocate(positions * largest / kSquares * sizeof(float)));
  ASSIGN_OR_RETURN(queries_, Allocate(positions * sizeof(Query)));
  ASSIGN_OR_RETURN(answers_, Allocate(positions * sizeof(Answer)));
  return convolver_.AddStream(stream(), settings.max_batch);
}

// A CUDA graph freezes its kernels' arguments, so the first and last kernels stay outside it.
absl::Status StreamContext::Enqueue(const Query* queries, Answer* answers, int positions,
                                    int boards) {
  SALVO_ASSERT(positions > 0 && positions <= boards);
  RETURN_IF_ERROR(
      ExpandPlanes(QueueOn(main_), boards, {queries, positions, Buffer(graph::Graph::kInput)}));
  RETURN_IF_ERROR(captures_ && !LaunchTimer::IsWatching()
                      ? ReplaySteps(boards)
                      : EnqueueSteps(boards, /*overlaps=*/false));
  const graph::Outputs& outputs = graph_.outputs;
  HeadArguments heads{queries, answers, {}, OutputOf(outputs.value), {}};
  if (outputs.moves_left) heads.moves_left = OutputOf(*outputs.moves_left);
  for (size_t i = 0; i < outputs.policy.size(); ++i) {
    heads.policy[i] = OutputOf(outputs.policy[i].tensor);
    heads.policy[i].places = network_.policy_places(i);
  }
  return ComputeHeads(QueueOn(main_), positions, heads);
}

absl::Status StreamContext::ReplaySteps(int boards) {
  if (std::exchange(captured_revision_, network_.revision()) != network_.revision())
    captured_.clear();
  if (const auto captured = captured_.find(boards); captured != captured_.end()) {
    return Replay(captured->second, stream());
  }
  // The first run tunes, and lets the libraries do what they may not during a capture.
  RETURN_IF_ERROR(EnqueueSteps(boards, /*overlaps=*/false));
  ASSIGN_OR_RETURN(GraphExec captured,
                   Capture(stream(), [&] { return EnqueueSteps(boards, /*overlaps=*/true); }));
  captured_[boards] = std::move(captured);
  return absl::OkStatus();
}

absl::Status StreamContext::EnqueueSteps(int boards, bool overlaps) {
  bool forked = false;
  for (TensorId id = graph::Graph::kInput + 1; id < graph_.size(); ++id) {
    const bool aside = network_.step(id).aside;
    const bool joins = !aside && (!overlaps || graph_.At<graph::op::JoinedAttention>(id));
    if (aside && !forked) RETURN_IF_ERROR(MakeWait(side_.stream.get(), stream(), junction_));
    if (joins && forked) RETURN_IF_ERROR(MakeWait(stream(), side_.stream.get(), junction_));
    forked = (forked || aside) && !joins;
    if (network_.step(id).runs) RETURN_IF_ERROR(EnqueueStep(id, boards));
  }
  return absl::OkStatus();
}

absl::Status StreamContext::EnqueueStep(TensorId id, int boards) {
  const graph::Node& node = graph_.nodes[id];
  if (const auto* layer = graph_.At<graph::op::Layer>(id)) {
    return layer->is_convolution() ? EnqueueConvolution(*layer, id, boards)
                                   : EnqueueDense(*layer, id, boards);
  }
  if (const auto* attention = graph_.At<graph::op::JoinedAttention>(id)) {
    return Attend(QueueOn(main_), boards, has_mma_,
                  {Buffer(node.inputs[0]), network_.step(id).biases, SecondInput(id), Buffer(id),
                   attention->heads, node.shape.channels / attention->heads, CopyOf(id, boards)});
  }
  const std::optional<graph::Formula> formula = graph::FormulaOf(node.operation);
  if (!formula)
    return absl::UnimplementedError("it has no kernel for one of the network's operations");
  graph::Operands operands{boards, OperandOf(id)};
  for (size_t i = 0; i < node.inputs.size(); ++i) operands.inputs[i] = OperandOf(node.inputs[i]);
  return RunRows(TrackOf(id).stream.get(), graph::instruction::ForRows{*formula, operands});
}

absl::Status StreamContext::EnqueueDense(const graph::op::Layer& layer, TensorId id, int boards) {
  const DeviceNetwork::Step& step = network_.step(id);
  const TensorId x = graph_.InputOf(id);
  const int rows = boards * graph_.shape(id).rows;
  const int depth = network_.Channels(x) * layer.product.dimensions.taps;
  const int outputs = network_.Channels(id);
  const Epilogue epilogue{step.biases, SecondInput(id), layer.activation, Buffer(id), outputs};
  const Int8Copy copy = CopyOf(id, boards);
  ProductArguments product{{Buffer(x), step.weights, rows, depth, outputs},
                           epilogue,
                           copy,
                           step.int8.scales,
                           step.int8.shifts};
  if (step.arithmetic == Arithmetic::kInt8) {
    product.operands.input = CopyOf(x, boards).data;
    product.operands.weights = step.int8.weights;
  }
  std::optional<NormArguments> norm;
  if (layer.norm) {
    norm = {epilogue, step.gammas, step.betas, graph_.shape(id).channels, layer.norm->epsilon,
            rows,     copy};
  }
  const Track& track = TrackOf(id);
  return multiplier_.Enqueue(QueueOn(track), track.cublas, step.arithmetic, product, norm);
}

absl::Status StreamContext::EnqueueConvolution(const graph::op::Layer& layer, TensorId id,
                                               int boards) {
  const DeviceNetwork::Step& step = network_.step(id);
  const void* const input = Buffer(graph_.InputOf(id));
  const int inputs = network_.Channels(graph_.InputOf(id));
  const int outputs = network_.Channels(id);
  const Epilogue epilogue{step.biases, SecondInput(id), layer.activation, Buffer(id), outputs};
  if (!layer.excitation) {
    return convolver_.Enqueue(stream(), {step.filters, boards, input, inputs, epilogue, nullptr});
  }
  // The gates depend on every channel, so the residual and the activation wait for a second kernel.
  auto* const means = static_cast<float*>(means_.get());
  const Epilogue biases_only{step.biases, nullptr, Activation::kNone, Buffer(id), outputs};
  RETURN_IF_ERROR(
      convolver_.Enqueue(stream(), {step.filters, boards, input, inputs, biases_only, means}));
  return Excite(QueueOn(main_), boards, step.excitation, means, epilogue);
}

void* StreamContext::SecondInput(TensorId id) const {
  return graph_.nodes[id].inputs.size() > 1 ? Buffer(graph_.InputOf(id, 1)) : nullptr;
}

Int8Copy StreamContext::CopyOf(TensorId id, int boards) const {
  const DeviceNetwork::Step& step = network_.step(id);
  if (!step.int8_reader) return {};
  const DeviceNetwork::Step& reader = network_.step(*step.int8_reader);
  if (reader.arithmetic != Arithmetic::kInt8) return {};
  const size_t result_bytes = size_t{2} * boards * kSquares * network_.Channels(id);
  return {static_cast<int8_t*>(Buffer(id)) + result_bytes, reader.int8.factors, reader.int8.offsets,
          step.has_one_reader};
}

graph::Operand StreamContext::OperandOf(TensorId id) const {
  const graph::Shape shape = graph_.shape(id);
  if (graph_.At<graph::op::Parameter>(id)) {
    return {const_cast<void*>(network_.step(id).weights), shape, shape.channels, 0};
  }
  const int padded = network_.Channels(id);
  const auto format =
      convolver_.half() ? graph::NumberFormat::kSaturatingFp16 : graph::NumberFormat::kFp32;
  return {Buffer(id), shape, padded, shape.rows * padded, format};
}

OutputTensor StreamContext::OutputOf(TensorId id) const {
  const graph::Shape shape = graph_.shape(id);
  if (!network_.IsOnDemand(id)) return {Buffer(id), shape, network_.Channels(id)};
  const TensorId x = graph_.InputOf(id);
  OutputTensor output{Buffer(x), shape, network_.Channels(x)};
  if (const auto* layer = graph_.At<graph::op::Layer>(id)) {
    output.weights = network_.step(id).weights;
    output.biases = network_.step(id).biases;
    output.convolves = layer->is_convolution();
    output.activation = layer->activation;
    if (!output.convolves) output.depth *= layer->product.dimensions.taps;
  } else {
    // For dot products, each position's keys serve as its weights.
    output.weights = SecondInput(id);
    output.weights_stride = kSquares * output.depth;
    output.scale = graph::op::PairwiseDots::ScaleOf(graph_.shape(x).channels);
  }
  return output;
}

}  // namespace salvo::cuda
