#include "neural/fusion.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"

namespace salvo {
namespace {

void FoldBatchNorm(const op::BatchNorm& norm, const op::Linear& linear, Parameters& parameters) {
  std::vector<float>& weights = parameters.at(linear.weights);
  std::vector<float>& biases = parameters.at(linear.biases);
  const size_t per_output = weights.size() / biases.size();
  for (size_t out = 0; out < biases.size(); ++out) {
    const float scale = parameters.at(norm.gammas)[out] /
                        std::sqrt(parameters.at(norm.variances)[out] + op::BatchNorm::kEpsilon);
    for (size_t i = 0; i < per_output; ++i) weights[out * per_output + i] *= scale;
    biases[out] =
        scale * (biases[out] - parameters.at(norm.means)[out]) + parameters.at(norm.betas)[out];
  }
}

void ScaleOutputs(const op::Linear& linear, float factor, Parameters& parameters) {
  for (const std::string& name : {linear.weights, linear.biases}) {
    for (float& value : parameters.at(name)) value *= factor;
  }
}

// Follows each run of `length` values with zeros, up to `padded`.
std::vector<float> PadRuns(std::vector<float> values, size_t length, size_t padded) {
  if (length == padded) return values;
  std::vector<float> result(values.size() / length * padded);
  for (size_t run = 0; run < values.size() / length; ++run) {
    std::copy_n(&values[run * length], length, &result[run * padded]);
  }
  return result;
}

class Fuser {
 public:
  Fuser(const Graph& graph, Parameters& parameters, int head_multiple)
      : graph_(graph),
        parameters_(parameters),
        head_multiple_(head_multiple),
        readers_(graph.Readers()),
        fused_id_(graph.size()) {}

  absl::StatusOr<FusedGraph> Run() && {
    // A kernel absorbs only nodes that directly follow each other, so `id` skips past them.
    for (TensorId id = 0; id < graph_.size(); ++id) {
      FusedGraph::Node node{{}, {}, graph_.shape(id)};
      for (const TensorId input : graph_.nodes[id].inputs) node.inputs.push_back(fused_id_[input]);
      if (StartsAttention(id)) {
        node = AbsorbIntoAttention(id);
      } else if (graph_.At<op::Linear>(id)) {
        node.operation = AbsorbIntoLayer(id, node.inputs);
      } else if (!CopyOperation(id, node)) {
        return absl::UnimplementedError(absl::StrCat("no kernel takes in graph node ", id));
      }
      fused_id_[id] = fused_.size();
      fused_.nodes.push_back(std::move(node));
    }
    Outputs& outputs = fused_.outputs = graph_.outputs;
    outputs.policy = fused_id_[outputs.policy];
    outputs.value = fused_id_[outputs.value];
    if (outputs.moves_left) outputs.moves_left = fused_id_[*outputs.moves_left];
    return std::move(fused_);
  }

 private:
  // False unless the operation has a kernel of its own.
  bool CopyOperation(TensorId id, FusedGraph::Node& node) const {
    return std::visit(
        [&]<typename Op>(const Op& op) {
          constexpr bool kHasKernel = std::is_assignable_v<decltype(node.operation), Op>;
          if constexpr (kHasKernel) node.operation = op;
          return kHasKernel;
        },
        graph_.nodes[id].operation);
  }

  // The next node's operation, if it is an Op and nothing else reads `id`.
  template <typename Op>
  const Op* OnlyReader(TensorId id) const {
    return readers_[id] == std::vector{id + 1} ? graph_.At<Op>(id + 1) : nullptr;
  }

  // Three projections of one tensor, the attention that alone reads them, and its own projection.
  bool StartsAttention(TensorId id) const {
    const TensorId attention = id + 3;
    if (!graph_.At<op::Attention>(attention) || !OnlyReader<op::Linear>(attention)) return false;
    for (TensorId part = id; part < attention; ++part) {
      if (!graph_.At<op::Linear>(part) || readers_[part] != std::vector{attention} ||
          graph_.nodes[part].inputs != graph_.nodes[id].inputs ||
          graph_.nodes[attention].inputs[part - id] != part) {
        return false;
      }
    }
    return true;
  }

  // Appends one layer for the three projections, and returns the attention.
  FusedGraph::Node AbsorbIntoAttention(TensorId& id) {
    const TensorId x = graph_.nodes[id].inputs[0];
    const int heads = graph_.At<op::Attention>(id + 3)->heads;
    const int size = graph_.shape(id).channels / heads;
    const int padded = (size + head_multiple_ - 1) / head_multiple_ * head_multiple_;
    const op::Linear& joined = *graph_.At<op::Linear>(id);
    ScaleOutputs(joined, 1 / std::sqrt(static_cast<float>(size)), parameters_);
    for (const auto name : {&op::Linear::weights, &op::Linear::biases}) {
      std::vector<float>& values = parameters_.at(joined.*name);
      const size_t per_output = values.size() / heads / size;
      values.reserve(3 * values.size());
      for (const TensorId part : {id + 1, id + 2}) {
        const auto more = parameters_.extract(graph_.At<op::Linear>(part)->*name);
        values.insert(values.end(), more.mapped().begin(), more.mapped().end());
      }
      values = PadRuns(std::move(values), size * per_output, padded * per_output);
    }
    std::vector<float>& reader = parameters_.at(graph_.At<op::Linear>(id + 4)->weights);
    reader = PadRuns(std::move(reader), size, padded);

    const Shape shape{graph_.shape(x).rows, heads * padded};
    FusedGraph::Node node{op::JoinedAttention{heads, padded}, {fused_.size()}, shape};
    fused_.nodes.push_back(
        {op::Layer{joined, std::nullopt}, {fused_id_[x]}, {shape.rows, 3 * shape.channels}});
    id += 3;
    const std::vector<TensorId>& inputs = graph_.nodes[id].inputs;
    if (inputs.size() > 3) node.inputs.push_back(fused_id_[inputs[3]]);
    return node;
  }

  // Leaves `id` at the last node absorbed.
  op::Layer AbsorbIntoLayer(TensorId& id, std::vector<TensorId>& inputs) {
    op::Layer layer{*graph_.At<op::Linear>(id), std::nullopt};
    if (const auto* norm = OnlyReader<op::BatchNorm>(id)) {
      FoldBatchNorm(*norm, layer.linear, parameters_);
      ++id;
    }
    if (layer.linear.kernel == 3) layer.excitation = AbsorbExcitation(id);
    if (const auto* add = OnlyReader<op::Add>(id);
        add && graph_.nodes[id + 1].inputs[0] == id && (add->scale == 1 || !layer.excitation)) {
      if (add->scale != 1) ScaleOutputs(layer.linear, add->scale, parameters_);
      inputs.push_back(fused_id_[graph_.nodes[++id].inputs[1]]);
    }
    if (const auto* activate = OnlyReader<op::Activate>(id)) {
      layer.activation = activate->function;
      ++id;
    }
    if (const auto* norm = OnlyReader<op::LayerNorm>(id); norm && layer.linear.kernel == 1) {
      layer.norm = *norm;
      ++id;
    }
    return layer;
  }

  std::optional<op::Layer::Excitation> AbsorbExcitation(TensorId& id) const {
    const TensorId mean = id + 1;
    const TensorId gate = id + 5;
    if (readers_[id] != std::vector{mean, gate} || !graph_.At<op::MeanOverRows>(mean))
      return std::nullopt;
    const auto* squeeze = OnlyReader<op::Linear>(mean);
    const auto* activate = OnlyReader<op::Activate>(mean + 1);
    const auto* excite = OnlyReader<op::Linear>(mean + 2);
    if (!squeeze || !activate || !excite || !OnlyReader<op::GateAndShift>(mean + 3)) {
      return std::nullopt;
    }
    id = gate;
    return op::Layer::Excitation{*squeeze, graph_.shape(mean + 1).channels, activate->function,
                                 *excite};
  }

  const Graph& graph_;
  Parameters& parameters_;
  int head_multiple_;
  std::vector<std::vector<TensorId>> readers_;
  std::vector<TensorId> fused_id_;
  FusedGraph fused_;
};

}  // namespace

absl::StatusOr<FusedGraph> Fuse(const Graph& graph, Parameters& parameters, int head_multiple) {
  return Fuser(graph, parameters, head_multiple).Run();
}

}  // namespace salvo
