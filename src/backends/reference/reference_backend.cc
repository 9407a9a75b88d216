#include "backends/reference/reference_backend.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "backends/serial_backend.h"

namespace salvo {
namespace {

// One position's part of a tensor.
class Table {
 public:
  explicit Table(Shape shape) : shape_(shape), values_(shape.size()) {}

  Shape shape() const { return shape_; }
  double& operator()(int row, int channel) { return values_[row * shape_.channels + channel]; }
  double operator()(int row, int channel) const { return values_[row * shape_.channels + channel]; }

 private:
  Shape shape_;
  std::vector<double> values_;
};

// Each call operator gives one element of a node's result. They must be asked for in order.
class Element {
 public:
  Element(const Parameters& parameters, const Planes& planes, Shape shape,
          std::vector<const Table*> inputs)
      : parameters_(parameters), planes_(planes), shape_(shape), inputs_(std::move(inputs)) {}

  double operator()(const op::Input& /*op*/, int row, int channel) const {
    return planes_.masks[channel] >> row & 1 ? planes_.ValueOf(channel) : 0;
  }

  double operator()(const op::Constant& op, int row, int channel) const {
    return op.values[row * shape_.channels + channel];
  }

  double operator()(const op::Linear& op, int row, int channel) const {
    const int inputs = x_shape().channels;
    const int taps = op.kernel * op.kernel;
    const float* weights =
        &parameters_.at(op.weights)[static_cast<size_t>(channel) * inputs * taps];
    double sum = parameters_.at(op.biases)[channel];
    for (int tap = 0; tap < taps; ++tap) {
      const int rank = row / 8 + tap / op.kernel - op.kernel / 2;
      const int file = row % 8 + tap % op.kernel - op.kernel / 2;
      if (rank < 0 || rank > 7 || file < 0 || file > 7) continue;
      for (int in = 0; in < inputs; ++in) sum += weights[in * taps + tap] * x(8 * rank + file, in);
    }
    return sum;
  }

  double operator()(const op::BatchNorm& op, int row, int channel) const {
    const auto of = [&](const std::string& name) -> double {
      return parameters_.at(name)[channel];
    };
    const double deviation = std::sqrt(of(op.variances) + op::BatchNorm::kEpsilon);
    return of(op.gammas) * (x(row, channel) - of(op.means)) / deviation + of(op.betas);
  }

  double operator()(const op::LayerNorm& op, int row, int channel) const {
    double mean = 0;
    double variance = 0;
    for (int i = 0; i < shape_.channels; ++i) mean += x(row, i) / shape_.channels;
    for (int i = 0; i < shape_.channels; ++i) {
      variance += (x(row, i) - mean) * (x(row, i) - mean) / shape_.channels;
    }
    const double standard = (x(row, channel) - mean) / std::sqrt(variance + op.epsilon);
    return parameters_.at(op.gammas)[channel] * standard + parameters_.at(op.betas)[channel];
  }

  double operator()(const op::SquareGates& op, int row, int channel) const {
    const int at = channel * shape_.rows + row;
    return x(row, channel) * parameters_.at(op.scales)[at] + parameters_.at(op.shifts)[at];
  }

  double operator()(const op::Activate& op, int row, int channel) const {
    const double value = x(row, channel);
    switch (op.function) {
      case Activation::kRelu:
        return value < 0 ? 0 : value;
      case Activation::kMish:
        return value * std::tanh(std::log1p(std::exp(value)));
      case Activation::kTanh:
        return std::tanh(value);
      case Activation::kSigmoid:
        return 1 / (1 + std::exp(-value));
      case Activation::kSelu:
        return kSeluScale * (value > 0 ? value : kSeluAlpha * std::expm1(value));
      case Activation::kSwish:
        return value / (1 + std::exp(-value));
      case Activation::kSquaredRelu:
        return value < 0 ? 0 : value * value;
      case Activation::kNone:
        break;
    }
    return value;
  }

  double operator()(const op::Add& op, int row, int channel) const {
    return op.scale * x(row, channel) + y(row, channel);
  }

  double operator()(const op::MeanOverRows& /*op*/, int /*row*/, int channel) const {
    double sum = 0;
    for (int row = 0; row < x_shape().rows; ++row) sum += x(row, channel);
    return sum / x_shape().rows;
  }

  double operator()(const op::GateAndShift& /*op*/, int row, int channel) const {
    return x(row, channel) / (1 + std::exp(-y(0, channel))) + y(0, x_shape().channels + channel);
  }

  double operator()(const op::Flatten& /*op*/, int /*row*/, int channel) const {
    return x(channel % x_shape().rows, channel / x_shape().rows);
  }

  double operator()(const op::Reshape& /*op*/, int row, int channel) const {
    const int at = row * shape_.channels + channel;
    return x(at / x_shape().channels, at % x_shape().channels);
  }

  double operator()(const op::Join& /*op*/, int row, int channel) const {
    const int first = x_shape().channels;
    return channel < first ? x(row, channel) : y(row, channel - first);
  }

  double operator()(const op::Attention& op, int row, int channel) {
    const int size = shape_.channels / op.heads;
    if (channel % size == 0) WeighSquares(row, channel / size, size);
    double sum = 0;
    for (int other = 0; other < kSquares; ++other) {
      sum += attention_[other] * (*inputs_[2])(other, channel);
    }
    return sum;
  }

  double operator()(const op::PairLogits& op, int row, int channel) const {
    const int size = x_shape().channels;
    const int to = op::PairLogits::TargetOf(channel);
    const int piece = op::PairLogits::PieceOf(channel);
    const std::vector<float>& promotions = parameters_.at(op.promotions);
    double logit = Similarity(row, to, 0, size);
    for (int i = 0; piece >= 0 && i < size; ++i) {
      logit += (promotions[piece * size + i] + promotions[3 * size + i]) * y(to, i);
    }
    return logit;
  }

 private:
  double x(int row, int channel) const { return (*inputs_[0])(row, channel); }
  double y(int row, int channel) const { return (*inputs_[1])(row, channel); }
  Shape x_shape() const { return inputs_[0]->shape(); }

  double Similarity(int x_row, int y_row, int first, int size) const {
    double sum = 0;
    for (int i = first; i < first + size; ++i) sum += x(x_row, i) * y(y_row, i);
    return sum / std::sqrt(size);
  }

  void WeighSquares(int row, int head, int size) {
    for (int other = 0; other < kSquares; ++other) {
      attention_[other] = Similarity(row, other, head * size, size) +
                          (inputs_.size() > 3 ? (*inputs_[3])(head, row * kSquares + other) : 0);
    }
    const double top = std::ranges::max(attention_);
    double total = 0;
    for (double& weight : attention_) total += weight = std::exp(weight - top);
    for (double& weight : attention_) weight /= total;
  }

  const Parameters& parameters_;
  const Planes& planes_;
  Shape shape_;
  std::vector<const Table*> inputs_;
  std::array<double, kSquares> attention_{};  // For the present row and head.
};

class ReferenceBackend : public SerialBackend {
 public:
  explicit ReferenceBackend(Network network)
      : SerialBackend({.description = "reference", .network = network.traits}),
        network_(std::move(network)) {}

  void Evaluate(const Query& query, Answer& answer) const override {
    std::vector<Table> tensors;
    for (const Graph::Node& node : network_.graph.nodes) {
      tensors.push_back(Compute(node, tensors, query.planes));
    }
    const Outputs& outputs = network_.graph.outputs;
    for (int i = 0; i < query.move_count; ++i) {
      const auto [row, channel] = outputs.policy_places[query.policy_indices[i]];
      answer.logits[i] = static_cast<float>(tensors[outputs.policy](row, channel));
    }
    std::vector<float> value(tensors[outputs.value].shape().channels);
    for (int i = 0; i < std::ssize(value); ++i) {
      value[i] = static_cast<float>(tensors[outputs.value](0, i));
    }
    answer.SetValue(value);
    answer.m = outputs.moves_left ? static_cast<float>(tensors[*outputs.moves_left](0, 0)) : 0;
  }

 private:
  Table Compute(const Graph::Node& node, const std::vector<Table>& tensors,
                const Planes& planes) const {
    std::vector<const Table*> inputs(node.inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = &tensors[node.inputs[i]];
    Element element(network_.parameters, planes, node.shape, std::move(inputs));
    Table result(node.shape);
    for (int row = 0; row < node.shape.rows; ++row) {
      for (int channel = 0; channel < node.shape.channels; ++channel) {
        result(row, channel) =
            std::visit([&](const auto& op) { return element(op, row, channel); }, node.operation);
      }
    }
    return result;
  }

  Network network_;
};

}  // namespace

std::unique_ptr<Backend> MakeReferenceBackend(Network network) {
  return std::make_unique<ReferenceBackend>(std::move(network));
}

}  // namespace salvo
