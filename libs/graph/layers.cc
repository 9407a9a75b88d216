#include "graph/layers.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace graph {
namespace {

// Training starts these at neutral values. Their noise is large enough for a test to miss any of
// them, and that of biases leans upward, so that few ReLUs are dead.
constexpr Initial kScales{.start = 1, .spread = 0.3f};
constexpr Initial kShifts{.spread = 0.2f};
constexpr Initial kVariances{.start = 1, .spread = 0.5f};
constexpr float kBiasLean = 0.1f;

op::Parameter* ParameterOf(Tensor x) { return x.builder->graph().At<op::Parameter>(x.id); }

// Appends an operation whose first input must differ from position to position.
Tensor Apply(Operation operation, const std::vector<Tensor>& inputs, Shape shape) {
  Builder& builder = *inputs[0].builder;
  builder.Require(!ParameterOf(inputs[0]), "a parameter stands where a position's tensor belongs");
  return builder.Append(std::move(operation), inputs, shape);
}

// Whether y can serve each row of x.
bool Broadcasts(Tensor y, Tensor x) {
  return y.shape == x.shape || y.shape == Shape{1, x.shape.channels};
}

bool IsGrid(Tensor x) { return x.shape.rows == kGridCells && !ParameterOf(x); }

Tensor DeclareWeights(const Scope& scope, int inputs, int outputs, const LinearOptions& options) {
  const int taps = options.kernel * options.kernel;
  // Noise that is even over (-s, s) has a variance of s * s / 3.
  const Initial initial{.spread = std::sqrt(3 * options.gain / static_cast<float>(inputs * taps)),
                        .share_of_noise = options.start,
                        .input_scales = options.input_scales};
  return scope.builder->Declare(scope / "weights", {outputs, inputs, taps}, Role::kWeights,
                                initial);
}

Tensor DeclareBiases(const Scope& scope, int outputs, const LinearOptions& options) {
  const Scope name = scope / "biases";
  if (!name.Has(options.has_biases)) {
    return scope.builder->Declare(name, {1, outputs}, Role::kFrozen, {});
  }
  const Initial initial{options.start_bias, options.start_bias + kBiasLean, kShifts.spread};
  return scope.builder->Declare(name, {1, outputs}, Role::kOffsets, initial);
}

// A file stores no shapes, so they follow from the number of weights.
int StoredOutputs(const Scope& scope, Shape input, int kernel) {
  Builder& builder = *scope.builder;
  const Scope name = scope / "weights";
  const size_t count = builder.StoredSize(name);
  const size_t per_output = static_cast<size_t>(input.channels) * kernel * kernel;
  const size_t most = kMaxChannels * kGridCells / input.rows;
  builder.Require(count > 0, absl::StrCat("tensor ", name.path, " is missing"));
  builder.Require(count % per_output == 0, absl::StrCat("tensor ", name.path, " has ", count,
                                                        " values, not a multiple of ", per_output));
  builder.Require(count / per_output <= most,
                  absl::StrCat(scope.path, " has over ", most, " channels"));
  return builder.ok() ? static_cast<int>(count / per_output) : 1;
}

}  // namespace

Tensor Linear(const Scope& scope, Tensor x, int outputs, const LinearOptions& options) {
  x.builder->Require(options.kernel == 1 || (options.kernel == 3 && IsGrid(x)),
                     "a convolution must be 3x3, and over the grid");
  if (!x.builder->seed()) outputs = StoredOutputs(scope, x.shape, options.kernel);
  const Tensor weights = DeclareWeights(scope, x.shape.channels, outputs, options);
  const Tensor biases = DeclareBiases(scope, outputs, options);
  return Apply(op::Linear{options.kernel}, {x, weights, biases}, {x.shape.rows, outputs});
}

void DrawLinear(const Scope& scope, int inputs, int outputs, const LinearOptions& options) {
  if (!scope.builder->seed()) return;
  DeclareWeights(scope, inputs, outputs, options);
  DeclareBiases(scope, outputs, options);
}

Tensor Project(const Scope& scope, Tensor x, int outputs) {
  const Tensor weights =
      DeclareWeights(scope, x.shape.channels, outputs, {.gain = LinearOptions::kPlainGain});
  const Tensor zeros = x.builder->Constant({1, outputs}, std::vector<float>(outputs));
  return Apply(op::Linear{}, {x, weights, zeros}, {x.shape.rows, outputs});
}

Tensor BatchNorm(const Scope& scope, Tensor x, float noise_scale) {
  Builder& builder = *x.builder;
  // It would cancel the biases of a Linear before it, so a network that is to be trained has none.
  if (builder.seed() && !builder.seed()->noise_only && builder.graph().At<op::Linear>(x.id)) {
    builder.graph().At<op::Parameter>(builder.graph().InputOf(x.id, 2))->role = Role::kFrozen;
  }
  const Dimensions channels{1, x.shape.channels};
  const Role role = (scope / "betas").Has(true) ? Role::kOffsets : Role::kFrozen;
  const Initial scales{kScales.start, noise_scale, noise_scale * kScales.spread};
  const Tensor means = builder.Declare(scope / "means", channels, Role::kStatistic, kShifts);
  const Tensor variances =
      builder.Declare(scope / "variances", channels, Role::kStatistic, kVariances);
  const Tensor gammas = builder.Declare(scope / "gammas", channels, role, scales);
  const Tensor betas = builder.Declare(scope / "betas", channels, role, kShifts);
  builder.Require(std::ranges::all_of(*ParameterOf(variances)->values,
                                      [](float v) { return v + op::BatchNorm::kEpsilon > 0; }),
                  absl::StrCat("tensor ", scope.path, "/variances holds a negative variance"));
  return Apply(op::BatchNorm{}, {x, means, variances, gammas, betas}, x.shape);
}

Tensor LayerNorm(const Scope& scope, Tensor x, float epsilon) {
  const Dimensions channels{1, x.shape.channels};
  const Tensor gammas = x.builder->Declare(scope / "gammas", channels, Role::kOffsets, kScales);
  const Tensor betas = x.builder->Declare(scope / "betas", channels, Role::kOffsets, kShifts);
  return Apply(op::LayerNorm{epsilon}, {x, gammas, betas}, x.shape);
}

Tensor ScaleAndShift(const Scope& scope, Tensor x) {
  const Dimensions elements{1, x.shape.channels, x.shape.rows};
  const Tensor scales = x.builder->Declare(scope / "scales", elements, Role::kOffsets, kScales);
  const Tensor shifts = x.builder->Declare(scope / "shifts", elements, Role::kOffsets, kShifts);
  return MultiplyAdd(x, scales, shifts);
}

Tensor Activate(Activation function, Tensor x) {
  return function == Activation::kNone ? x : Apply(op::Activate{function}, {x}, x.shape);
}

Tensor Scale(Tensor x, float factor) { return x.builder->Append(op::Scale{factor}, {x}, x.shape); }

Tensor Add(Tensor x, Tensor y, float scale) {
  x.builder->Require(Broadcasts(y, x), absl::StrCat("a skip connection joins ", x.shape.channels,
                                                    " channels to ", y.shape.channels));
  return Apply(op::Add{scale}, {x, y}, x.shape);
}

Tensor MultiplyAdd(Tensor x, Tensor factors, std::optional<Tensor> shifts) {
  x.builder->Require(Broadcasts(factors, x), "a product's factors differ in size");
  if (!shifts) return Apply(op::MultiplyAdd{}, {x, factors}, x.shape);
  // One pass finds the gradients of both, which needs them to be alike.
  const bool alike =
      shifts->shape == factors.shape && !ParameterOf(*shifts) == !ParameterOf(factors);
  return alike ? Apply(op::MultiplyAdd{}, {x, factors, *shifts}, x.shape) : x * factors + *shifts;
}

Tensor MeanOverRows(Tensor x) { return Apply(op::MeanOverRows{}, {x}, {1, x.shape.channels}); }

Tensor Transpose(Tensor x) { return Apply(op::Transpose{}, {x}, {x.shape.channels, x.shape.rows}); }

Tensor Reshape(Tensor x, int rows) {
  const int size = x.shape.size();
  const bool divides = rows > 0 && size % rows == 0;
  x.builder->Require(
      divides, absl::StrCat("a layer's ", size, " outputs do not divide into ", rows, " parts"));
  return divides ? Apply(op::Reshape{}, {x}, {rows, size / rows}) : x;
}

Tensor Slice(Tensor x, int first, int channels) {
  x.builder->Require(first >= 0 && channels > 0 && first + channels <= x.shape.channels,
                     "a slice lies outside its tensor");
  return Apply(op::Slice{first}, {x}, {x.shape.rows, channels});
}

Tensor Join(Tensor x, Tensor y) {
  x.builder->Require(y.shape.rows == x.shape.rows || y.shape.rows == 1,
                     "two joined tensors differ in their rows");
  return Apply(op::Join{}, {x, y}, {x.shape.rows, x.shape.channels + y.shape.channels});
}

Tensor PairwiseDots(Tensor queries, Tensor keys) {
  queries.builder->Require(queries.shape == keys.shape && IsGrid(keys),
                           "the operands of dot products differ in size");
  return Apply(op::PairwiseDots{}, {queries, keys}, {kGridCells, kGridCells});
}

Tensor Attention(Tensor queries, Tensor keys, Tensor values, int heads,
                 std::optional<Tensor> bias) {
  Builder& builder = *queries.builder;
  const Shape shape = queries.shape;
  builder.Require(keys.shape == shape && values.shape == shape && IsGrid(keys) && IsGrid(values),
                  "an attention layer's queries, keys and values differ in size");
  builder.Require(
      heads > 0 && heads <= kMaxHeads && shape.channels % heads == 0,
      absl::StrCat("an attention layer has ", heads, " heads for ", shape.channels, " channels"));
  if (!bias) return Apply(op::Attention{heads}, {queries, keys, values}, shape);
  builder.Require(bias->shape == Shape{heads, kGridCells * kGridCells} && !ParameterOf(*bias),
                  "an attention layer's bias does not give a number for each pair of cells");
  return Apply(op::Attention{heads}, {queries, keys, values, *bias}, shape);
}

}  // namespace graph
