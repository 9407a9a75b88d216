// The kernels that every GPU backend shares. Tensors are [board][row][channel], in fp16 or fp32,
// with the channels padded by zeros to a multiple of 8. Biases and means are always fp32.
#pragma once

#include "graph/graph.h"
#include "neural/query.h"

namespace salvo::cuda {

using graph::Activation;

inline constexpr int kWarp = 32;
inline constexpr int kThreads = 256;  // Of a block, for the kernels of this file.

// Boards from `positions` on are padding, and get zeros.
struct ExpandArguments {
  const Query* queries;
  int positions;
  void* output;
};

// What follows a linear operation: output = activation(sums + biases + residual).
struct Epilogue {
  const float* biases;
  const void* residual;  // Optional.
  Activation activation;
  void* output;
  int channels;
};

inline constexpr float kLargestInt8 = 127;

// A result as a layer in int8 reads it: x * factor + offset for each channel, rounded and clamped.
struct Int8Copy {
  int8_t* data = nullptr;  // Null for none.
  const float* factors = nullptr;
  const float* offsets = nullptr;
  bool alone = false;  // Whether nothing reads the result itself, so that it need not be stored.
};

// Takes the sums from the output.
struct FinishArguments {
  Epilogue epilogue;
  Int8Copy copy;
  int size;
};

struct MeanArguments {
  const void* tensor;
  int channels;
  float* means;  // [board][channel]
};

struct Excitation {
  int hidden;
  Activation hidden_activation;
  const void* squeeze_weights;  // [hidden][channel]
  const float* squeeze_biases;
  const void* excite_weights;  // [gate or shift][hidden][channel]
  const float* excite_biases;  // [gate or shift][channel]
};
// Squeeze-excitation, then the residual and the activation, in place. The biases are in already.
struct ExciteArguments : Excitation {
  const float* means;
  Epilogue epilogue;
  int slice;  // The channels of one block.
};

// One of a graph's output tensors. With weights it is not stored, and each element that is asked
// for is activation(scale * data[row] . weights[channel] + biases[channel]), in fp32.
struct OutputTensor {
  const void* data = nullptr;  // Null for one that the network lacks.
  graph::Shape shape = {};
  int depth = 0;                  // The length of a row of `data`.
  const void* weights = nullptr;  // [channel][tap, if it convolves][depth]
  int weights_stride = 0;         // From one position to the next.
  const float* biases = nullptr;  // Optional.
  bool convolves = false;
  float scale = 1;
  Activation activation = Activation::kNone;
  const int* places = nullptr;  // For a term of the policy: see graph::Lookup.
};

// Computes the value, the moves left, and the logits of the legal moves only.
struct HeadArguments {
  const Query* queries;
  Answer* answers;
  OutputTensor policy[graph::Outputs::kMaxPolicyTerms];
  OutputTensor value;
  OutputTensor moves_left;
};

}  // namespace salvo::cuda
