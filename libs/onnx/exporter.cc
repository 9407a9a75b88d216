#include "onnx/exporter.h"

#include <set>

#include "absl/strings/str_cat.h"
#include "base/float16.h"
#include "graph/fusion.h"
#include "onnx/model_writer.h"

namespace salvo::onnx {
namespace {

using graph::Activation, graph::kGridCells, graph::kGridSide, graph::TensorId;
namespace op = graph::op;
using Name = std::string;

// It works from the fused graph, where batch norms are folded and attention has one projection.
class Exporter {
 public:
  Exporter(const graph::Graph& fused, const ExportOptions& options)
      : graph_(fused), options_(options), tensors_(fused.size()) {}

  absl::StatusOr<std::string> Run() && {
    for (id_ = 0; id_ < graph_.size(); ++id_) {
      std::visit([this](const auto& op) { tensors_[id_] = Write(op); },
                 graph_.nodes[id_].operation);
    }
    const Signature signature = WriteOutputs();
    if (overflows_) return absl::OutOfRangeError("a weight is too large for f16");
    return std::move(model_).Finish(signature, options_.opset);
  }

 private:
  // A tensor has either form, and gets the other when something first asks for it.
  struct Forms {
    Name rows = {};    // [batch, rows, channels]
    Name planes = {};  // [batch, channels, 8, 8], which convolutions need.
  };

  Name Rows(TensorId id) {
    Forms& forms = tensors_[id];
    if (!forms.rows.empty()) return forms.rows;
    if (const auto* parameter = graph_.At<op::Parameter>(id)) {
      const auto [rows, channels] = graph_.shape(id);
      forms.rows =
          Numbers(ChannelsLast(*parameter->values, parameter->dimensions), {1, rows, channels});
    } else {
      forms.rows =
          Permute(Reshape(forms.planes, {graph_.shape(id).channels, kGridCells}), {0, 2, 1});
    }
    return forms.rows;
  }
  Name Planes(TensorId id) {
    Forms& forms = tensors_[id];
    if (forms.planes.empty()) {
      forms.planes =
          Reshape(Permute(Rows(id), {0, 2, 1}), {graph_.shape(id).channels, kGridSide, kGridSide});
    }
    return forms.planes;
  }

  // Of the node that is being written.
  TensorId InputId(int index) const { return graph_.InputOf(id_, index); }
  Name Input(int index) { return Rows(InputId(index)); }
  bool HasInput(size_t index) const { return index < graph_.nodes[id_].inputs.size(); }
  graph::Shape shape() const { return graph_.shape(id_); }

  Forms Write(const op::Input& /*op*/) const { return {.planes = options_.input}; }
  static Forms Write(const op::Parameter& /*op*/) { return {}; }  // Norms take only its values.
  Forms Write(const op::Activate& op) { return {Activate(op.function, Input(0))}; }
  Forms Write(const op::Scale& op) { return {Times(Input(0), op.factor)}; }
  Forms Write(const op::Add& op) { return {Binary("Add", Times(Input(0), op.scale), Input(1))}; }
  Forms Write(const op::MultiplyAdd& /*op*/) {
    const Name product = Binary("Mul", Input(0), Input(1));
    return {HasInput(2) ? Binary("Add", product, Input(2)) : product};
  }
  Forms Write(const op::BatchNorm& /*op*/) {
    std::vector<float> scales = ValuesOf(3), shifts = ValuesOf(4);
    for (size_t c = 0; c < scales.size(); ++c) {
      scales[c] = op::BatchNorm::ScaleOf(scales[c], ValuesOf(2)[c]);
      shifts[c] -= scales[c] * ValuesOf(1)[c];
    }
    return {ScaleAndShift(Input(0), scales, shifts)};
  }
  Forms Write(const op::LayerNorm& op) {
    return {Normalise(Input(0), ValuesOf(1), ValuesOf(2), op.epsilon)};
  }
  Forms Write(const op::MeanOverRows& /*op*/) { return {Mean(Input(0), 1)}; }
  Forms Write(const op::PairwiseDots& /*op*/) {
    // Scaling first keeps the sums within the range of f16.
    const Name queries =
        Times(Input(0), op::PairwiseDots::ScaleOf(graph_.shape(InputId(0)).channels));
    return {Binary("MatMul", queries, Permute(Input(1), {0, 2, 1}))};
  }
  Forms Write(const op::Transpose& /*op*/) {
    const Name& planes = tensors_[InputId(0)].planes;
    return {planes.empty() ? Permute(Input(0), {0, 2, 1})
                           : Reshape(planes, {shape().rows, kGridCells})};
  }
  Forms Write(const op::Reshape& /*op*/) {
    return {Reshape(Input(0), {shape().rows, shape().channels})};
  }
  Forms Write(const op::Slice& op) { return {Slice(Input(0), 2, op.first, shape().channels)}; }
  Forms Write(const op::Join& /*op*/) {
    const Name x = Input(0);
    // Adding zeros spreads y over the batch and the rows, with no operator that depends on a shape.
    const Name zeros = Times(Slice(x, 2, 0, 1), 0);
    const Name y = Binary("Add", zeros, Input(1));
    return {model_.Node("Concat", {x, y}, {{"axis", 2}})};
  }

  Forms Write(const op::Layer& layer) {
    // A 1x1 layer on a convolution's result stays in planes too.
    const bool in_planes =
        layer.is_convolution() ||
        (!layer.norm && InputId(0) != graph::Graph::kInput && !tensors_[InputId(0)].planes.empty());
    Name x =
        in_planes ? Convolve(Planes(InputId(0)), layer.product) : Multiply(Input(0), layer.product);
    if (layer.excitation) x = Excite(x, *layer.excitation);
    if (HasInput(1)) x = Binary("Add", x, in_planes ? Planes(InputId(1)) : Input(1));
    x = Activate(layer.activation, x);
    if (layer.norm) x = Normalise(x, *layer.norm->gammas, *layer.norm->betas, layer.norm->epsilon);
    return in_planes ? Forms{.planes = x} : Forms{x};
  }

  Forms Write(const op::JoinedAttention& op) {
    const int channels = shape().channels;
    const auto heads = [&](int part, const Integers& order) {
      const Name x = Slice(Input(0), 2, part * channels, channels);
      return Permute(Reshape(x, {kGridCells, op.heads, channels / op.heads}), order);
    };
    const Name queries = heads(0, {0, 2, 1, 3});
    const Name keys = heads(1, {0, 2, 3, 1});
    const Name values = heads(2, {0, 2, 1, 3});
    Name scores = Binary("MatMul", queries, keys);
    if (HasInput(1))
      scores = Binary("Add", scores, Reshape(Input(1), {op.heads, kGridCells, kGridCells}));
    const Name mixed = Binary("MatMul", model_.Node("Softmax", {scores}, {{"axis", 3}}), values);
    return {Reshape(Permute(mixed, {0, 2, 1, 3}), {kGridCells, channels})};
  }

  // Fuse leaves none of these, as it is not asked to pad heads.
  template <typename Op>
  requires std::same_as<Op, op::Linear> || std::same_as<Op, op::Attention> ||
      std::same_as<Op, op::ResizeHeads>
  static Forms Write(const Op& /*op*/) { std::abort(); }

  Signature WriteOutputs() {
    const graph::Outputs& outputs = graph_.outputs;
    const auto port = [&](const Name& name, Integers dimensions) {
      return Port{name, options_.type, options_.batch, "batch", std::move(dimensions)};
    };
    const int planes = graph_.shape(graph::Graph::kInput).channels;
    Signature signature{
        {port(options_.input, {planes, kGridSide, kGridSide})}, {}, options_.metadata};

    Name policy;
    for (const graph::Lookup& term : outputs.policy) {
      const Name picked = Pick(term);
      policy = policy.empty() ? picked : Binary("Add", policy, picked);
    }
    model_.Node("Identity", {policy}, {}, options_.policy);
    signature.outputs.push_back(port(options_.policy, {std::ssize(outputs.policy[0].places)}));

    const int results = graph_.shape(outputs.value).channels;
    const Name value = Reshape(Rows(outputs.value), {results});
    if (results == 1) {
      model_.Node("Tanh", {value}, {}, options_.value);
    } else {
      model_.Node("Softmax", {value}, {{"axis", 1}}, options_.value);
    }
    signature.outputs.push_back(port(options_.value, {results}));

    if (outputs.moves_left) {
      model_.Node("Identity", {Reshape(Rows(*outputs.moves_left), {1})}, {}, options_.moves_left);
      signature.outputs.push_back(port(options_.moves_left, {1}));
    }
    return signature;
  }

  Name Pick(const graph::Lookup& term) {
    const graph::Shape from = graph_.shape(term.tensor);
    const Forms forms = tensors_[term.tensor];
    const bool in_planes = forms.rows.empty();
    Integers places;
    std::vector<float> is_used;
    for (const int place : term.places) {
      const int at = std::max(place, 0);
      places.push_back(in_planes ? at % from.channels * kGridCells + at / from.channels : at);
      is_used.push_back(place == graph::Lookup::kNone ? 0 : 1);
    }
    const Name flat = Reshape(in_planes ? forms.planes : forms.rows, {from.size()});
    Name picked = model_.Node("Gather", {flat, model_.Constant(places)}, {{"axis", 1}});
    if (std::ranges::count(is_used, 0) == 0) return picked;
    return Binary("Mul", picked, Numbers(is_used));
  }

  Name Multiply(const Name& x, const op::Layer::Product& product) {
    const auto [outputs, inputs, taps] = product.dimensions;
    SALVO_ASSERT(taps == 1);
    // Read as one output with a tap for each input, the weights come out transposed.
    const Name weights =
        Numbers(graph::ChannelsLast(*product.weights, {1, outputs, inputs}), {inputs, outputs});
    const Name sums = Binary("MatMul", x, weights);
    return Binary("Add", sums, Numbers(*product.biases));
  }

  Name Convolve(const Name& x, const op::Layer::Product& product) {
    const auto [outputs, inputs, taps] = product.dimensions;
    const int side = taps == 1 ? 1 : 3;
    return model_.Node(
        "Conv",
        {x, Numbers(*product.weights, {outputs, inputs, side, side}), Numbers(*product.biases)},
        {{"kernel_shape", Integers{side, side}}, {"pads", Integers(4, side / 2)}});
  }

  Name Excite(const Name& x, const op::Layer::Excitation& excitation) {
    const int channels = shape().channels;
    Name both = Reshape(model_.Node("GlobalAveragePool", {x}), {channels});
    both = Multiply(Activate(excitation.activation, Multiply(both, excitation.squeeze)),
                    excitation.excite);
    both = Reshape(both, {2 * channels, 1, 1});
    const Name gated =
        Binary("Mul", x, Activate(Activation::kSigmoid, Slice(both, 1, 0, channels)));
    return Binary("Add", gated, Slice(both, 1, channels, channels));
  }

  Name Activate(Activation function, const Name& x) {
    const auto unary = [&](const char* op, const Name& of) { return model_.Node(op, {of}); };
    switch (function) {
      case Activation::kNone:
        return x;
      case Activation::kRelu:
        return unary("Relu", x);
      case Activation::kMish:
        return Binary("Mul", x, unary("Tanh", unary("Softplus", x)));
      case Activation::kTanh:
        return unary("Tanh", x);
      case Activation::kSigmoid:
        return unary("Sigmoid", x);
      case Activation::kSelu:
        return unary("Selu", x);
      case Activation::kSwish:
        return Binary("Mul", x, unary("Sigmoid", x));
      case Activation::kSquaredRelu:
        break;
    }
    const Name positive = unary("Relu", x);
    return Binary("Mul", positive, positive);
  }

  Name Normalise(Name x, const std::vector<float>& gammas, const std::vector<float>& betas,
                 float epsilon) {
    if (options_.opset >= 17 && !options_.plain_operators) {
      return model_.Node("LayerNormalization", {x, Numbers(gammas), Numbers(betas)},
                         {{"axis", -1}, {"epsilon", epsilon}});
    }
    // The squares may pass the range of f16.
    const auto cast = [&](const Name& from, ElementType to) {
      if (options_.type == ElementType::kFloat) return from;
      return model_.Node("Cast", {from}, {{"to", static_cast<int64_t>(to)}});
    };
    x = cast(x, ElementType::kFloat);
    x = Binary("Sub", x, Mean(x, 2));
    const Name variance = Mean(Binary("Mul", x, x), 2);
    const Name floor = model_.Constant({&epsilon, 1}, {}, ElementType::kFloat);
    x = Binary("Div", x, model_.Node("Sqrt", {Binary("Add", variance, floor)}));
    return ScaleAndShift(cast(x, options_.type), gammas, betas);
  }

  // Later opsets moved the arguments of these two from attributes to inputs.
  Name Mean(const Name& x, int axis) {
    if (options_.opset < 18) return model_.Node("ReduceMean", {x}, {{"axes", Integers{axis}}});
    return model_.Node("ReduceMean", {x, model_.Constant({axis})});
  }
  Name Slice(const Name& x, int axis, int first, int count) {
    const Integers starts{first}, ends{first + count}, axes{axis};
    if (options_.opset < 10) {
      return model_.Node("Slice", {x}, {{"starts", starts}, {"ends", ends}, {"axes", axes}});
    }
    return model_.Node("Slice",
                       {x, model_.Constant(starts), model_.Constant(ends), model_.Constant(axes)});
  }

  Name Reshape(const Name& x, Integers after_batch) {
    after_batch.insert(after_batch.begin(), -1);
    return Binary("Reshape", x, model_.Constant(after_batch));
  }
  Name Permute(const Name& x, const Integers& order) {
    return model_.Node("Transpose", {x}, {{"perm", order}});
  }
  Name ScaleAndShift(const Name& x, std::span<const float> scales, std::span<const float> shifts) {
    const Name scaled = Binary("Mul", x, Numbers(scales));
    return Binary("Add", scaled, Numbers(shifts));
  }
  Name Times(const Name& x, float factor) {
    return factor == 1 ? x : Binary("Mul", x, Numbers({&factor, 1}));
  }
  Name Binary(const char* op, const Name& x, const Name& y) { return model_.Node(op, {x, y}); }

  const std::vector<float>& ValuesOf(int input) const {
    return *graph_.At<op::Parameter>(InputId(input))->values;
  }
  Name Numbers(std::span<const float> values) { return Numbers(values, {std::ssize(values)}); }
  Name Numbers(std::span<const float> values, const Integers& dimensions) {
    overflows_ |=
        options_.type == ElementType::kFloat16 &&
        std::ranges::any_of(values, [](float value) { return std::abs(value) > kLargestFloat16; });
    return model_.Constant(values, dimensions, options_.type);
  }

  const graph::Graph& graph_;
  const ExportOptions& options_;
  ModelWriter model_;
  std::vector<Forms> tensors_;
  TensorId id_ = 0;
  bool overflows_ = false;
};

}  // namespace

absl::StatusOr<std::string> Export(graph::Graph plain, const ExportOptions& options) {
  constexpr size_t kMaxModelBytes = (size_t{1} << 31) - 1;  // That of any protocol buffer.
  if (options.type == ElementType::kBfloat16 && options.opset < kNewestOpset) {
    return absl::InvalidArgumentError(absl::StrCat("bf16 needs opset ", kNewestOpset));
  }
  const std::set names{options.input, options.policy, options.value, options.moves_left, Name()};
  if (names.size() < 5) {
    return absl::InvalidArgumentError("the input and each output need a name of their own");
  }
  absl::StatusOr<std::string> model = Exporter(Fuse(std::move(plain), {}), options).Run();
  if (!model.ok() || model->size() <= kMaxModelBytes) return model;
  return absl::ResourceExhaustedError("the model would pass ONNX's limit of 2 GiB; try f16");
}

}  // namespace salvo::onnx
