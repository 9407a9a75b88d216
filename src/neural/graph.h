#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "neural/activation.h"

namespace salvo {

// A network's numbers, by name. Graphs refer to them but do not hold them.
using Parameters = std::map<std::string, std::vector<float>>;

// A tensor is [batch][rows][channels], with the batch left open. It has a row for each square, for
// each attention head, or one for the whole position.
struct Shape {
  int size() const { return rows * channels; }
  friend bool operator==(Shape, Shape) = default;

  int rows = 0;
  int channels = 0;
};

// The index of the node that computes a tensor.
using TensorId = int;

namespace op {

// The input planes, as [64][plane]: as many of them as the node has channels.
struct Input {};

// The same for every position, and not learnt.
struct Constant {
  std::vector<float> values;  // [row][channel]
};

// x -> x * weights + biases for each row or, with a kernel of 3, for each row's 3x3 neighbourhood.
struct Linear {
  int kernel = 1;
  std::string weights;  // [out][in][kernel][kernel]
  std::string biases;   // [out]
};

// x -> gammas * (x - means) / sqrt(variances + kEpsilon) + betas, for each channel.
struct BatchNorm {
  static constexpr float kEpsilon = 1e-5f;

  std::string means;
  std::string variances;
  std::string gammas;
  std::string betas;
};

// x -> gammas * (x - mean) / sqrt(variance + epsilon) + betas, with the statistics of x's row.
struct LayerNorm {
  std::string gammas;
  std::string betas;
  float epsilon = 0;
};

// x -> x * scales + shifts, with both stored as [channel][row].
struct SquareGates {
  std::string scales;
  std::string shifts;
};

struct Activate {
  Activation function = Activation::kNone;
};

// (x, y) -> scale * x + y
struct Add {
  float scale = 1;
};

// [rows][channels] -> [1][channels]
struct MeanOverRows {};

// (x: [rows][C], g: [1][2C]) -> sigmoid(g[c]) * x[row][c] + g[C + c]
struct GateAndShift {};

// [rows][channels] -> [1][channels * rows], one whole channel after another.
struct Flatten {};

// The same numbers in the same order, in rows of another length.
struct Reshape {};

// (x, y) -> x's channels, then y's.
struct Join {};

// (q, k, v, and optionally bias: [heads][64 * 64]) -> softmax(q * k / sqrt(head size) + bias) * v,
// for each head's equal share of the channels.
struct Attention {
  int heads = 1;
};

// (q, k) -> [64][kChannels]: q[row] * k[to] / sqrt(channels) for a move from `row` to `to`. A
// promotion to piece j adds (promotions[j] + promotions[3]) * k[to].
struct PairLogits {
  static constexpr int kPieces = 3;
  static constexpr int kChannels = 64 + 8 * kPieces;

  static constexpr int PromotionChannel(int file, int piece) { return 64 + kPieces * file + piece; }
  static constexpr int TargetOf(int channel) {
    return channel < 64 ? channel : 56 + (channel - 64) / kPieces;
  }
  // -1 for a plain move.
  static constexpr int PieceOf(int channel) { return channel < 64 ? -1 : (channel - 64) % kPieces; }

  std::string promotions;  // [kPieces + 1][channels]
};

}  // namespace op

// Where a graph's results are.
struct Outputs {
  struct Place {
    int row = 0;
    int channel = 0;
  };

  TensorId policy = 0;
  std::vector<Place> policy_places;    // The place in `policy` of each policy index's logit.
  TensorId value = 0;                  // One logit for tanh, or three for win, draw and loss.
  std::optional<TensorId> moves_left;  // In plies.
};

template <typename Operation>
struct BasicGraph {
  struct Node {
    Operation operation;
    std::vector<TensorId> inputs;  // Always earlier nodes.
    Shape shape;
  };

  int size() const { return static_cast<int>(nodes.size()); }
  Shape shape(TensorId tensor) const { return nodes[tensor].shape; }

  // Null if the node has another operation, or does not exist.
  template <typename Op>
  const Op* At(TensorId id) const {
    return id < size() ? std::get_if<Op>(&nodes[id].operation) : nullptr;
  }

  // For each tensor, the nodes that read it. Being an output counts as a reader, number size().
  std::vector<std::vector<TensorId>> Readers() const {
    std::vector<std::vector<TensorId>> readers(nodes.size());
    for (TensorId id = 0; id < size(); ++id) {
      for (const TensorId input : nodes[id].inputs) readers[input].push_back(id);
    }
    readers[outputs.policy].push_back(size());
    readers[outputs.value].push_back(size());
    if (outputs.moves_left) readers[*outputs.moves_left].push_back(size());
    return readers;
  }

  std::vector<Node> nodes;
  Outputs outputs;
};

using Operation =
    std::variant<op::Input, op::Constant, op::Linear, op::BatchNorm, op::LayerNorm, op::SquareGates,
                 op::Activate, op::Add, op::MeanOverRows, op::GateAndShift, op::Flatten,
                 op::Reshape, op::Join, op::Attention, op::PairLogits>;

// A network as its paper would draw it, one plain operation at a time.
using Graph = BasicGraph<Operation>;

}  // namespace salvo
