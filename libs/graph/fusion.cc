#include "graph/fusion.h"

namespace graph {
namespace {

using op::Layer;

void ScaleOutputs(Layer::Product& product, float factor) {
  for (float& weight : Writable(product.weights)) weight *= factor;
  for (float& bias : Writable(product.biases)) bias *= factor;
}

void Extend(Values& values, Values more) {
  std::vector<float>& all = Writable(values);
  all.insert(all.end(), more->begin(), more->end());
}

// Copies the nodes one by one into a new graph, in which each looks back at its inputs for a Layer
// to join. A node that has been taken into another stays behind, unread, until the end.
class Fuser {
 public:
  explicit Fuser(const FusionOptions& options) : options_(options) {}

  Graph Run(Graph plain) && {
    const std::vector<std::vector<TensorId>> readers = plain.Readers();
    std::vector<TensorId> new_ids;
    for (Node& node : plain.nodes) {
      for (TensorId& input : node.inputs) input = new_ids[input];
      const TensorId id = Rewrite(std::move(node));
      reader_counts_[id] = readers[new_ids.size()].size();
      new_ids.push_back(id);
    }
    graph_.outputs = std::move(plain.outputs);
    graph_.RenumberOutputs(new_ids);
    graph_.RemoveUnused();
    return std::move(graph_);
  }

 private:
  TensorId Append(Node node) {
    reader_counts_.push_back(1);
    return graph_.Append(std::move(node));
  }

  // The node's operation, if it is an Op with no more readers than the match accounts for.
  template <typename Op>
  Op* Match(TensorId id, size_t readers = 1) {
    return reader_counts_[id] == readers ? graph_.At<Op>(id) : nullptr;
  }

  // Likewise for a Layer that has not yet come to that stage.
  Layer* LayerBefore(Layer::Stage stage, TensorId id, size_t readers = 1) {
    Layer* const layer = Match<Layer>(id, readers);
    return layer && layer->last_stage < stage ? layer : nullptr;
  }

  // Letting go of a parameter that nothing else reads spares a copy when it is changed.
  Values TakeValues(TensorId id) {
    Values& values = graph_.At<op::Parameter>(id)->values;
    return reader_counts_[id] == 1 ? std::move(values) : values;
  }

  TensorId Rewrite(Node node) {
    if (std::holds_alternative<op::Linear>(node.operation)) return Append(LayerFor(node));
    if (const auto* attention = std::get_if<op::Attention>(&node.operation)) {
      return JoinAttention(attention->heads, node);
    }
    const bool absorbed =
        std::visit([&](const auto& op) { return Absorb(op, node.inputs); }, node.operation);
    // The layer moves to the node's place, as a residual may have been computed after it.
    return Append(absorbed ? std::move(graph_.nodes[node.inputs[0]]) : std::move(node));
  }

  Node LayerFor(const Node& linear) {
    Layer layer{{graph_.At<op::Parameter>(linear.inputs[1])->dimensions,
                 TakeValues(linear.inputs[1]), TakeValues(linear.inputs[2])}};
    TensorId x = linear.inputs[0];
    // Weights for a flattened grid, [channel][cell], are those of a kernel as large as the grid.
    if (options_.reads_whole_grid && linear.shape.rows == 1 && graph_.At<op::Reshape>(x)) {
      const TensorId transposed = graph_.InputOf(x);
      if (graph_.At<op::Transpose>(transposed) && graph_.shape(transposed).channels == kGridCells) {
        x = graph_.InputOf(transposed);
        layer.product.dimensions = {linear.shape.channels, graph_.shape(x).channels, kGridCells};
      }
    }
    return {std::move(layer), {x}, linear.shape};
  }

  // Each of these makes the operation a part of the Layer that is its first input, if it can.
  static bool Absorb(const auto& /*op*/, const std::vector<TensorId>& /*inputs*/) { return false; }

  bool Absorb(const op::BatchNorm& /*op*/, const std::vector<TensorId>& inputs) {
    Layer* const layer = LayerBefore(Layer::kExcitation, inputs[0]);
    if (!layer) return false;
    const Values means = TakeValues(inputs[1]), variances = TakeValues(inputs[2]);
    const Values gammas = TakeValues(inputs[3]), betas = TakeValues(inputs[4]);
    std::vector<float>& weights = Writable(layer->product.weights);
    std::vector<float>& biases = Writable(layer->product.biases);
    const size_t per_output = weights.size() / biases.size();
    for (size_t out = 0; out < biases.size(); ++out) {
      const float scale = op::BatchNorm::ScaleOf((*gammas)[out], (*variances)[out]);
      for (size_t i = 0; i < per_output; ++i) weights[out * per_output + i] *= scale;
      biases[out] = scale * (biases[out] - (*means)[out]) + (*betas)[out];
    }
    return true;
  }

  // Follows a squeeze-excitation backward, from its gates and shifts to the mean of x.
  bool Absorb(const op::MultiplyAdd& /*op*/, const std::vector<TensorId>& inputs) {
    const TensorId x = inputs[0];
    const int channels = graph_.shape(x).channels;
    Layer* const layer = LayerBefore(Layer::kExcitation, x, /*readers=*/2);
    if (!layer || !layer->is_convolution() || inputs.size() < 3) return false;
    const auto* sigmoid = Match<op::Activate>(inputs[1]);
    if (!sigmoid || sigmoid->function != Activation::kSigmoid) return false;
    const auto* gates = Match<op::Slice>(graph_.InputOf(inputs[1]));
    const auto* shifts = Match<op::Slice>(inputs[2]);
    if (!gates || gates->first != 0 || !shifts || shifts->first != channels) return false;
    const TensorId both = graph_.InputOf(inputs[2]);
    Layer* const excite = LayerBefore(Layer::kExcitation, both, /*readers=*/2);
    if (!excite || graph_.InputOf(graph_.InputOf(inputs[1])) != both) return false;
    const TensorId hidden = graph_.InputOf(both);
    Layer* const squeeze = LayerBefore(Layer::kNorm, hidden);
    if (!squeeze || graph_.nodes[hidden].inputs.size() > 1) return false;
    const TensorId mean = graph_.InputOf(hidden);
    if (!Match<op::MeanOverRows>(mean) || graph_.InputOf(mean) != x) return false;
    if (graph_.shape(both).channels != 2 * channels) return false;
    layer->excitation = {std::move(squeeze->product), squeeze->activation,
                         std::move(excite->product)};
    layer->last_stage = Layer::kExcitation;
    return true;
  }

  // A plain sum may have its layer on either side. That one is then made the first input.
  bool Absorb(const op::Add& add, std::vector<TensorId>& inputs) {
    if (graph_.shape(inputs[0]) != graph_.shape(inputs[1]) || graph_.At<op::Parameter>(inputs[1])) {
      return false;
    }
    if (add.scale == 1 && !LayerBefore(Layer::kResidual, inputs[0])) {
      std::swap(inputs[0], inputs[1]);
    }
    // A scale goes into the weights, which it cannot do past an excitation.
    Layer* const layer =
        LayerBefore(add.scale == 1 ? Layer::kResidual : Layer::kExcitation, inputs[0]);
    if (!layer) return false;
    if (add.scale != 1) ScaleOutputs(layer->product, add.scale);
    graph_.nodes[inputs[0]].inputs.push_back(inputs[1]);
    layer->last_stage = Layer::kResidual;
    return true;
  }

  bool Absorb(const op::Activate& activate, const std::vector<TensorId>& inputs) {
    Layer* const layer = LayerBefore(Layer::kActivation, inputs[0]);
    if (!layer) return false;
    layer->activation = activate.function;
    layer->last_stage = Layer::kActivation;
    return true;
  }

  bool Absorb(const op::LayerNorm& norm, const std::vector<TensorId>& inputs) {
    Layer* const layer = LayerBefore(Layer::kNorm, inputs[0]);
    if (!layer || layer->is_convolution()) return false;
    layer->norm = {TakeValues(inputs[1]), TakeValues(inputs[2]), norm.epsilon};
    layer->last_stage = Layer::kNorm;
    return true;
  }

  TensorId JoinAttention(int heads, const Node& attention) {
    const int size = attention.shape.channels / heads;
    const int multiple = options_.head_multiple;
    const int padded = (size + multiple - 1) / multiple * multiple;
    const TensorId projections = JoinProjections(attention, op::PairwiseDots::ScaleOf(size));
    Node joined{op::JoinedAttention{heads}, attention.inputs, {kGridCells, heads * padded}};
    joined.inputs.erase(joined.inputs.begin(), joined.inputs.begin() + 2);
    joined.inputs[0] = ResizeHeads(projections, 3 * heads, padded);
    return ResizeHeads(Append(std::move(joined)), heads, size);
  }

  // The queries, scaled, then the keys, then the values. Three projections of one tensor make one
  // layer. Anything else has to be copied together.
  TensorId JoinProjections(const Node& attention, float scale) {
    const TensorId q = attention.inputs[0], k = attention.inputs[1], v = attention.inputs[2];
    const auto shape = [&](int parts) {
      return Shape{kGridCells, parts * attention.shape.channels};
    };
    const auto is_projection = [&](TensorId id) {
      const Layer* const layer = LayerBefore(Layer::kExcitation, id);
      return layer && !layer->is_convolution() && graph_.nodes[id].inputs == graph_.nodes[q].inputs;
    };
    if (!is_projection(q) || !is_projection(k) || !is_projection(v)) {
      const TensorId scaled = Append({op::Scale{scale}, {q}, shape(1)});
      return Append({op::Join{}, {Append({op::Join{}, {scaled, k}, shape(2)}), v}, shape(3)});
    }
    Layer::Product joined = std::move(graph_.At<Layer>(q)->product);
    ScaleOutputs(joined, scale);
    joined.dimensions.outputs *= 3;
    joined.weights->reserve(joined.dimensions.size());
    for (const TensorId part : {k, v}) {
      Extend(joined.weights, std::move(graph_.At<Layer>(part)->product.weights));
      Extend(joined.biases, std::move(graph_.At<Layer>(part)->product.biases));
    }
    return Append({Layer{std::move(joined)}, graph_.nodes[q].inputs, shape(3)});
  }

  TensorId ResizeHeads(TensorId x, int heads, int size) {
    const Shape shape{kGridCells, heads * size};
    return graph_.shape(x) == shape ? x : Append({op::ResizeHeads{heads}, {x}, shape});
  }

  FusionOptions options_;
  Graph graph_;
  std::vector<size_t> reader_counts_;  // For each node of graph_.
};

}  // namespace

Graph Fuse(Graph plain, const FusionOptions& options) {
  return Fuser(options).Run(std::move(plain));
}

std::vector<bool> ComputableOnDemand(const Graph& fused) {
  const std::vector<std::vector<TensorId>> readers = fused.Readers();
  std::vector<bool> on_demand(fused.size());
  for (TensorId id = 0; id < fused.size(); ++id) {
    if (readers[id].empty() || readers[id][0] < fused.size()) continue;
    if (const auto* layer = fused.At<Layer>(id)) {
      on_demand[id] = !layer->excitation && !layer->norm && fused.nodes[id].inputs.size() == 1;
    } else if (fused.At<op::PairwiseDots>(id)) {
      // The products take in any padding of the channels, which an activation may have filled.
      const auto* keys = fused.At<Layer>(fused.InputOf(id, 1));
      on_demand[id] = !keys || keys->last_stage == Layer::kProduct;
    }
  }
  return on_demand;
}

}  // namespace graph
