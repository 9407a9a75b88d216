#include "backends/cuda/device_network.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/status_macros.h"
#include "neural/buffer_plan.h"

namespace salvo::cuda {
namespace {

// Whether a node's readers can take its source instead. A flattened tensor is left where it is, and
// its reader's weights are reordered. A reshaped one has to move only if there is padding.
bool NeedsNoKernel(const FusedGraph& graph, TensorId id, int multiple) {
  if (graph.At<op::Flatten>(id) || (graph.At<op::Input>(id) && id > 0)) return true;
  if (!graph.At<op::Reshape>(id)) return false;
  const TensorId source = graph.nodes[id].inputs[0];
  return !graph.At<op::Input>(source) && graph.shape(id).channels % multiple == 0 &&
         graph.shape(source).channels % multiple == 0;
}

// The heads' last layers run together at the end, so their inputs must last until then.
FusedGraph AsTheDeviceRunsIt(const FusedGraph& plain, int multiple) {
  FusedGraph graph = plain;
  for (FusedGraph::Node& node : graph.nodes) {
    for (TensorId& input : node.inputs) {
      if (!NeedsNoKernel(plain, input, multiple)) continue;
      input = graph.At<op::Input>(input) ? 0 : graph.nodes[input].inputs[0];
    }
  }
  Outputs& outputs = graph.outputs;
  outputs.policy = graph.nodes[outputs.policy].inputs[0];
  outputs.value = graph.nodes[outputs.value].inputs[0];
  if (outputs.moves_left) outputs.moves_left = graph.nodes[*outputs.moves_left].inputs[0];
  return graph;
}

class Uploader {
 public:
  Uploader(const FusedGraph& graph, const Parameters& parameters, Convolver& convolver)
      : outputs_(graph.outputs),
        graph_(graph),
        on_device_(AsTheDeviceRunsIt(graph, convolver.channel_multiple())),
        buffers_(PlanBuffers(on_device_)),
        parameters_(parameters),
        convolver_(convolver) {}

  absl::StatusOr<DeviceNetwork> Run() && {
    network_.buffer_sizes.resize(std::ranges::max(buffers_) + 1);
    for (TensorId id = 0; id < graph_.size(); ++id) {
      if (id == outputs_.policy || id == outputs_.value || id == outputs_.moves_left ||
          graph_.At<op::Constant>(id) || NeedsNoKernel(graph_, id, convolver_.channel_multiple())) {
        continue;
      }
      size_t& size = network_.buffer_sizes[buffers_[id]];
      size = std::max<size_t>(size, graph_.shape(id).rows * Channels(id));
      network_.most_channels = std::max(network_.most_channels, Channels(id));
      RETURN_IF_ERROR(AddStep(id));
    }
    ASSIGN_OR_RETURN(network_.policy, MakeHead(outputs_.policy));
    ASSIGN_OR_RETURN(network_.value, MakeHead(outputs_.value));
    if (outputs_.moves_left) {
      ASSIGN_OR_RETURN(network_.moves_left, MakeHead(*outputs_.moves_left));
    }
    std::vector<int> places;
    places.reserve(outputs_.policy_places.size());
    for (const auto [row, channel] : outputs_.policy_places)
      places.push_back(kSquares * channel + row);
    ASSIGN_OR_RETURN(network_.policy_places,
                     Keep<int>(cuda::Upload(std::as_bytes(std::span(places)))));
    return std::move(network_);
  }

 private:
  int Channels(TensorId id) const {
    const int multiple = convolver_.channel_multiple();
    return (graph_.shape(id).channels + multiple - 1) / multiple * multiple;
  }
  // For its shape.
  TensorId InputOf(TensorId id) const {
    const TensorId input = graph_.nodes[id].inputs[0];
    return graph_.At<op::Flatten>(input) ? InputOf(input) : input;
  }
  int InputBuffer(TensorId id) const { return buffers_[on_device_.nodes[id].inputs[0]]; }
  std::optional<int> SecondBuffer(TensorId id) const {
    const std::vector<TensorId>& inputs = on_device_.nodes[id].inputs;
    return inputs.size() > 1 ? std::optional(buffers_[inputs[1]]) : std::nullopt;
  }
  Layout LayoutOf(TensorId id) const {
    return {graph_.shape(id).rows, graph_.shape(id).channels,
            graph_.At<op::Input>(id) ? kInputPlanes : Channels(id)};
  }
  // How many rows of its input each row of a layer's output depends on.
  int Taps(const op::Layer& layer, TensorId id) const {
    return layer.linear.kernel == 3 ? 9 : graph_.shape(InputOf(id)).rows / graph_.shape(id).rows;
  }

  template <typename T = void>
  absl::StatusOr<const T*> Keep(absl::StatusOr<DeviceMemory> memory) {
    if (!memory.ok()) return memory.status();
    return static_cast<const T*>(network_.memory.emplace_back(*std::move(memory)).get());
  }

  // Pads each run of `length` values to `padded`.
  std::vector<float> Padded(const std::string& name, size_t length, size_t padded) const {
    const std::vector<float>& source = parameters_.at(name);
    std::vector<float> values(source.size() / length * padded);
    for (size_t i = 0; i < source.size(); ++i) values[i / length * padded + i % length] = source[i];
    return values;
  }

  // From [output][channel][tap] to [output][tap][channel], padded.
  std::vector<float> Weights(const op::Layer& layer, TensorId id) const {
    const size_t taps = Taps(layer, id);
    const size_t padded = Channels(InputOf(id));
    std::vector<float> weights(Channels(id) * taps * padded);
    const float* source = parameters_.at(layer.linear.weights).data();
    for (int output = 0; output < graph_.shape(id).channels; ++output) {
      for (int channel = 0; channel < graph_.shape(InputOf(id)).channels; ++channel) {
        for (size_t tap = 0; tap < taps; ++tap)
          weights[(output * taps + tap) * padded + channel] = *source++;
      }
    }
    return weights;
  }

  absl::StatusOr<const float*> KeepPerChannel(const std::string& name, TensorId id) {
    return Keep<float>(
        UploadAs(/*half=*/false, Padded(name, graph_.shape(id).channels, Channels(id))));
  }

  absl::Status AddStep(TensorId id) {
    if (const auto* layer = graph_.At<op::Layer>(id)) return AddLayer(*layer, id);
    if (const auto* gates = graph_.At<op::SquareGates>(id)) return AddGates(*gates, id);
    if (const auto* attention = graph_.At<op::JoinedAttention>(id))
      return AddAttention(*attention, id);
    if (!graph_.At<op::Input>(id)) return AddRearrangement(id);
    network_.planes = buffers_[id];
    return absl::OkStatus();
  }

  absl::Status AddLayer(const op::Layer& layer, TensorId id) {
    DeviceNetwork::Layer step;
    step.input = InputBuffer(id);
    step.residual = SecondBuffer(id);
    step.output = buffers_[id];
    step.rows = graph_.shape(id).rows;
    step.inputs = Channels(InputOf(id));
    step.outputs = Channels(id);
    step.activation = layer.activation;
    const std::vector<float> biases =
        Padded(layer.linear.biases, graph_.shape(id).channels, step.outputs);
    const bool only_multiplies = layer.linear.kernel == 1 && !step.residual && !layer.norm &&
                                 layer.activation == Activation::kNone &&
                                 std::ranges::count(biases, 0) == step.outputs;
    if (!only_multiplies && !graph_.At<op::JoinedAttention>(id + 1)) {
      ASSIGN_OR_RETURN(step.biases, Keep<float>(UploadAs(/*half=*/false, biases)));
    }
    if (layer.linear.kernel == 3) {
      ASSIGN_OR_RETURN(step.filters,
                       convolver_.AddFilters(Weights(layer, id), biases, step.inputs));
    } else {
      step.inputs *= Taps(layer, id);
      const void*& matrix = matrices_[layer.linear.weights];
      if (!matrix) {
        ASSIGN_OR_RETURN(matrix, Keep(UploadAs(convolver_.half(), Weights(layer, id))));
      }
      step.weights = matrix;
    }
    if (layer.excitation) {
      ASSIGN_OR_RETURN(step.excitation, MakeExcitation(*layer.excitation, id));
    }
    if (layer.norm) {
      NormArguments& norm = step.norm.emplace();
      ASSIGN_OR_RETURN(norm.gammas, KeepPerChannel(layer.norm->gammas, id));
      ASSIGN_OR_RETURN(norm.betas, KeepPerChannel(layer.norm->betas, id));
      norm.unpadded_channels = graph_.shape(id).channels;
      norm.epsilon = layer.norm->epsilon;
    }
    network_.steps.emplace_back(step);
    return absl::OkStatus();
  }

  absl::Status AddGates(const op::SquareGates& gates, TensorId id) {
    const auto keep = [&](const std::string& name) {
      const std::vector<float>& source = parameters_.at(name);
      std::vector<float> by_square(size_t{kSquares} * Channels(id));
      for (size_t i = 0; i < source.size(); ++i) {
        by_square[i % kSquares * Channels(id) + i / kSquares] = source[i];
      }
      return Keep<float>(UploadAs(/*half=*/false, by_square));
    };
    DeviceNetwork::Gates step{InputBuffer(id), buffers_[id]};
    step.arguments.channels = Channels(id);
    ASSIGN_OR_RETURN(step.arguments.scales, keep(gates.scales));
    ASSIGN_OR_RETURN(step.arguments.shifts, keep(gates.shifts));
    network_.steps.emplace_back(step);
    return absl::OkStatus();
  }

  absl::Status AddAttention(const op::JoinedAttention& attention, TensorId id) {
    DeviceNetwork::Attention step{InputBuffer(id), SecondBuffer(id), buffers_[id]};
    step.arguments.heads = attention.heads;
    step.arguments.head_size = attention.head_size;
    ASSIGN_OR_RETURN(step.arguments.biases,
                     KeepPerChannel(graph_.At<op::Layer>(id - 1)->linear.biases, id - 1));
    network_.steps.emplace_back(step);
    return absl::OkStatus();
  }

  absl::Status AddRearrangement(TensorId id) {
    const std::vector<TensorId>& inputs = graph_.nodes[id].inputs;
    DeviceNetwork::Rearrangement step{InputBuffer(id), SecondBuffer(id), buffers_[id]};
    step.arguments.layout = LayoutOf(id);
    step.arguments.first.layout = LayoutOf(inputs[0]);
    Source& second = step.arguments.second;
    second.layout = LayoutOf(inputs.back());
    if (const auto* constant = graph_.At<op::Constant>(inputs.back())) {
      ASSIGN_OR_RETURN(second.data, Keep(UploadAs(convolver_.half(), constant->values)));
      second.layout.padded = second.layout.channels;
      second.constant = true;
      step.second.reset();
    }
    network_.steps.emplace_back(step);
    return absl::OkStatus();
  }

  absl::StatusOr<ExciteArguments> MakeExcitation(const op::Layer::Excitation& excitation,
                                                 TensorId id) {
    const size_t channels = graph_.shape(id).channels;
    const size_t padded = Channels(id);
    const size_t hidden = excitation.hidden;
    const std::vector<float>& source = parameters_.at(excitation.excite.weights);
    std::vector<float> transposed(hidden * 2 * padded);
    for (size_t i = 0; i < source.size(); ++i) {
      const size_t output = i / hidden;
      transposed[(i % hidden * 2 + output / channels) * padded + output % channels] = source[i];
    }
    const bool half = convolver_.half();
    ExciteArguments arguments{};
    arguments.hidden = excitation.hidden;
    arguments.hidden_activation = excitation.activation;
    ASSIGN_OR_RETURN(arguments.squeeze_weights,
                     Keep(UploadAs(half, Padded(excitation.squeeze.weights, channels, padded))));
    ASSIGN_OR_RETURN(
        arguments.squeeze_biases,
        Keep<float>(UploadAs(/*half=*/false, parameters_.at(excitation.squeeze.biases))));
    ASSIGN_OR_RETURN(arguments.excite_weights, Keep(UploadAs(half, transposed)));
    ASSIGN_OR_RETURN(
        arguments.epilogue.biases,
        Keep<float>(UploadAs(/*half=*/false, Padded(excitation.excite.biases, channels, padded))));
    return arguments;
  }

  absl::StatusOr<DeviceNetwork::Head> MakeHead(TensorId id) {
    DeviceNetwork::Head head{.input = InputBuffer(id)};
    if (const auto* pairs = graph_.At<op::PairLogits>(id)) {
      const int channels = graph_.shape(InputOf(id)).channels;
      head.keys = SecondBuffer(id);
      head.layer.depth = Channels(InputOf(id));
      head.layer.pair_scale = 1 / std::sqrt(static_cast<float>(channels));
      ASSIGN_OR_RETURN(
          head.layer.weights,
          Keep(UploadAs(convolver_.half(), Padded(pairs->promotions, channels, head.layer.depth))));
      return head;
    }
    const auto* layer = graph_.At<op::Layer>(id);
    if (!layer || layer->excitation || layer->norm || graph_.nodes[id].inputs.size() > 1 ||
        (layer->linear.kernel == 1 && graph_.shape(id).rows > 1)) {
      return absl::UnimplementedError("the GPU backends have no kernel for this kind of head");
    }
    head.layer.convolution = layer->linear.kernel == 3;
    head.layer.depth = Channels(InputOf(id)) * (head.layer.convolution ? 1 : Taps(*layer, id));
    head.layer.outputs = graph_.shape(id).channels;
    head.layer.activation = layer->activation;
    ASSIGN_OR_RETURN(head.layer.weights, Keep(UploadAs(convolver_.half(), Weights(*layer, id))));
    ASSIGN_OR_RETURN(head.layer.biases,
                     Keep<float>(UploadAs(/*half=*/false, parameters_.at(layer->linear.biases))));
    return head;
  }

  const Outputs& outputs_;
  const FusedGraph& graph_;
  const FusedGraph on_device_;
  const std::vector<int> buffers_;
  const Parameters& parameters_;
  Convolver& convolver_;
  std::map<std::string, const void*> matrices_;  // Layers may share one.
  DeviceNetwork network_;
};

}  // namespace

absl::StatusOr<DeviceNetwork> DeviceNetwork::Upload(const FusedGraph& graph,
                                                    const Parameters& parameters,
                                                    Convolver& convolver) {
  return Uploader(graph, parameters, convolver).Run();
}

}  // namespace salvo::cuda
