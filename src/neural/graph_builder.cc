#include "neural/graph_builder.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "lczero/network_file.h"

namespace salvo {

bool GraphBuilder::Has(const std::string& scope) const {
  return lczero::HasScope(parameters_, scope);
}

int GraphBuilder::Count(const std::string& scope) const {
  int count = 0;
  for (const auto& [name, values] : parameters_) {
    if (!name.starts_with(scope + "/")) continue;
    count = std::max(count, std::stoi(name.substr(scope.size() + 1)) + 1);
  }
  return count;
}

TensorId GraphBuilder::Input(int planes) { return Append(op::Input{}, {}, {kSquares, planes}); }

TensorId GraphBuilder::Constant(std::vector<float> values, Shape shape) {
  return Append(op::Constant{std::move(values)}, {}, shape);
}

TensorId GraphBuilder::Linear(const std::string& scope, TensorId x, int kernel) {
  const std::string weights = scope + "/weights";
  const size_t count = parameters_.contains(weights) ? parameters_.at(weights).size() : 0;
  const size_t per_output = static_cast<size_t>(shape(x).channels) * kernel * kernel;
  Require(count > 0, absl::StrCat("tensor ", weights, " is missing"));
  Require(count % per_output == 0, absl::StrCat("tensor ", weights, " has ", count,
                                                " values, not a multiple of ", per_output));
  const size_t most = kMaxChannels * kSquares / shape(x).rows;
  Require(count / per_output <= most, absl::StrCat(scope, " has over ", most, " channels"));
  const int channels = status_.ok() ? static_cast<int>(count / per_output) : 1;
  return Append(op::Linear{kernel, weights, PerChannel(scope + "/biases", channels, 0.0f)}, {x},
                {shape(x).rows, channels});
}

TensorId GraphBuilder::BatchNormIfPresent(const std::string& scope, TensorId x) {
  if (!parameters_.contains(scope + "/means")) return x;
  const int channels = shape(x).channels;
  // It is the betas that say whether the normalisation has a scale and a shift.
  if (!parameters_.contains(scope + "/betas")) parameters_[scope + "/gammas"].assign(channels, 1);
  const op::BatchNorm norm{.means = PerChannel(scope + "/means", channels),
                           .variances = PerChannel(scope + "/variances", channels),
                           .gammas = PerChannel(scope + "/gammas", channels),
                           .betas = PerChannel(scope + "/betas", channels, 0.0f)};
  const std::vector<float>& variances = parameters_[norm.variances];
  Require(std::all_of(variances.begin(), variances.end(),
                      [](float variance) { return variance + op::BatchNorm::kEpsilon > 0; }),
          absl::StrCat("tensor ", norm.variances, " holds a negative variance"));
  return Append(norm, {x}, shape(x));
}

TensorId GraphBuilder::LayerNorm(const std::string& scope, TensorId x, float epsilon) {
  const int channels = shape(x).channels;
  return Append(op::LayerNorm{PerChannel(scope + "/gammas", channels),
                              PerChannel(scope + "/betas", channels), epsilon},
                {x}, shape(x));
}

TensorId GraphBuilder::SquareGatesIfPresent(const std::string& scope, TensorId x) {
  const op::SquareGates gates{scope + "/scales", scope + "/shifts"};
  if (!parameters_.contains(gates.scales) || !parameters_.contains(gates.shifts)) return x;
  PerChannel(gates.scales, shape(x).size());
  PerChannel(gates.shifts, shape(x).size());
  return Append(gates, {x}, shape(x));
}

TensorId GraphBuilder::PairLogits(const std::string& scope, TensorId q, TensorId k) {
  Require(shape(q) == shape(k), "the policy head's queries and keys differ in size");
  const int weights = (op::PairLogits::kPieces + 1) * shape(k).channels;
  return Append(op::PairLogits{PerChannel(scope + "/weights", weights)}, {q, k},
                {kSquares, op::PairLogits::kChannels});
}

TensorId GraphBuilder::Activate(Activation function, TensorId x) {
  return Append(op::Activate{function}, {x}, shape(x));
}

TensorId GraphBuilder::Add(TensorId x, TensorId y, float scale) {
  Require(shape(x) == shape(y), absl::StrCat("a skip connection joins ", shape(x).channels,
                                             " channels to ", shape(y).channels));
  return Append(op::Add{scale}, {x, y}, shape(x));
}

TensorId GraphBuilder::MeanOverRows(TensorId x) {
  return Append(op::MeanOverRows{}, {x}, {1, shape(x).channels});
}

TensorId GraphBuilder::GateAndShift(TensorId x, TensorId gates) {
  Require(shape(gates) == Shape{1, 2 * shape(x).channels},
          absl::StrCat("a squeeze-excitation has ", shape(gates).channels, " outputs for ",
                       shape(x).channels, " channels"));
  return Append(op::GateAndShift{}, {x, gates}, shape(x));
}

TensorId GraphBuilder::Flatten(TensorId x) {
  return Append(op::Flatten{}, {x}, {1, shape(x).size()});
}

TensorId GraphBuilder::Reshape(TensorId x, int rows) {
  const int size = shape(x).size();
  const bool divides = rows > 0 && size % rows == 0;
  Require(divides,
          absl::StrCat("a layer's ", size, " outputs do not divide into ", rows, " parts"));
  return divides ? Append(op::Reshape{}, {x}, {rows, size / rows}) : x;
}

TensorId GraphBuilder::Join(TensorId x, TensorId y) {
  return Append(op::Join{}, {x, y}, {shape(x).rows, shape(x).channels + shape(y).channels});
}

TensorId GraphBuilder::Attention(std::vector<TensorId> inputs, int heads) {
  const Shape size = shape(inputs[0]);
  Require(shape(inputs[1]) == size && shape(inputs[2]) == size,
          "an attention layer's queries, keys and values differ in size");
  Require(
      heads > 0 && heads <= kMaxHeads && size.channels % heads == 0,
      absl::StrCat("an attention layer has ", heads, " heads for ", size.channels, " channels"));
  Require(inputs.size() == 3 || shape(inputs[3]) == Shape{heads, kSquares * kSquares},
          "smolgen does not give a number for each pair of squares");
  return Append(op::Attention{heads}, std::move(inputs), size);
}

void GraphBuilder::Require(bool condition, const std::string& fault) {
  if (!condition) status_.Update(absl::DataLossError(fault));
}

absl::StatusOr<Graph> GraphBuilder::Finish(Outputs outputs) && {
  if (!status_.ok()) return status_;
  graph_.outputs = std::move(outputs);
  return std::move(graph_);
}

TensorId GraphBuilder::Append(Operation operation, std::vector<TensorId> inputs, Shape shape) {
  graph_.nodes.push_back({std::move(operation), std::move(inputs), shape});
  return graph_.size() - 1;
}

std::string GraphBuilder::PerChannel(const std::string& name, int channels,
                                     std::optional<float> if_absent) {
  std::vector<float>& values = parameters_[name];
  if (values.empty() && if_absent) values.assign(channels, *if_absent);
  Require(std::ssize(values) == channels, absl::StrCat("tensor ", name, " has ", values.size(),
                                                       " values for ", channels, " channels"));
  return name;
}

}  // namespace salvo
