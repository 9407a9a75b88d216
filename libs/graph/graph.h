// A network as a list of operations on tensors. Builder writes it, Fuse prepares it for the fast
// backends, and Compile turns it into instructions that also find its gradients.
#pragma once

#include <optional>
#include <vector>

#include "base/assert.h"
#include "graph/parameter.h"
#include "graph/row_operations.h"

namespace graph {

// The index of the node that computes a tensor.
using TensorId = int;

// Besides the row operations and parameters there are these, which each backend has kernels for.
namespace op {

// What the caller supplies. It is the first node, and only that.
struct Input {};

// (x, weights, biases) -> x * weights + biases, for each row or, with a kernel of 3, for each
// cell's 3x3 neighbourhood.
struct Linear {
  int kernel = 1;
};

// (q, k, v, and optionally bias: [heads][cells * cells]) -> softmax(q * k / sqrt(head size) + bias)
// * v, for each head's equal share of the channels.
struct Attention {
  int heads = 1;
};

// What Fuse makes of a Linear: it and all that a kernel can do to its result before storing it. The
// inputs are x and, optionally, a residual to add.
struct Layer {
  // In the order in which they are applied.
  enum Stage { kProduct, kExcitation, kResidual, kActivation, kNorm };

  struct Product {
    Dimensions dimensions;
    Values weights;
    Values biases;
  };
  // Squeeze-excitation: x * sigmoid(gates) + shifts, where `excite` gives the gates, then the
  // shifts, from activation(squeeze(the mean of x's rows)).
  struct Excitation {
    Product squeeze;
    Activation activation;
    Product excite;
  };
  struct Norm {
    Values gammas;
    Values betas;
    float epsilon;
  };

  bool is_convolution() const { return product.dimensions.taps == kConvolutionTaps; }

  Product product;
  std::optional<Excitation> excitation = {};  // Only after a convolution.
  Activation activation = Activation::kNone;
  std::optional<Norm> norm = {};  // A LayerNorm. Never after a convolution.
  Stage last_stage = kProduct;
};

// What Fuse makes of an Attention. The first input holds all the queries, already scaled, then the
// keys, then the values. A second input is the bias.
struct JoinedAttention {
  int heads = 1;
};

}  // namespace op

using Operation = op::RowOperationOr<op::Input, op::Parameter, op::Linear, op::Attention, op::Layer,
                                     op::JoinedAttention>;

// Picks an element of a tensor for each index of an output.
struct Lookup {
  static constexpr int kNone = -1;

  TensorId tensor;
  std::vector<int> places;  // Each is row * channels + channel, or kNone.
};

// Where a graph's results are.
struct Outputs {
  static constexpr size_t kMaxPolicyTerms = 3;

  // A logit is the sum of what these pick for its index. Few are wanted for any one position, so
  // backends compute only those.
  std::vector<Lookup> policy;
  TensorId value = 0;                  // One logit for tanh, or three for win, draw and loss.
  std::optional<TensorId> moves_left;  // One number.
};

struct Node {
  Operation operation;
  std::vector<TensorId> inputs;  // Always earlier nodes.
  Shape shape;
};

struct Graph {
  static constexpr TensorId kInput = 0;

  int size() const { return static_cast<int>(nodes.size()); }
  Shape shape(TensorId id) const { return nodes[id].shape; }
  TensorId InputOf(TensorId id, int index = 0) const { return nodes[id].inputs[index]; }

  // Null if the node has another operation.
  template <typename Op>
  const Op* At(TensorId id) const {
    return std::get_if<Op>(&nodes[id].operation);
  }
  template <typename Op>
  Op* At(TensorId id) {
    return std::get_if<Op>(&nodes[id].operation);
  }

  TensorId Append(Node node);
  // For each tensor, the nodes that read it, in order. An output's last reader is number size().
  std::vector<std::vector<TensorId>> Readers() const;
  // Gives the outputs the new numbers of their tensors.
  void RenumberOutputs(std::span<const TensorId> new_ids);
  // Drops the nodes that no output depends on, and renumbers the rest.
  void RemoveUnused();
  // Moves out the values of the parameters that are learnt.
  Parameters TakeParameters();

  std::vector<Node> nodes;
  Outputs outputs;
};

}  // namespace graph
