#pragma once

#include <cuda_runtime_api.h>

#include "neural/activation.h"
#include "neural/query.h"

// The kernels that every GPU backend shares. Tensors are [board][row][channel], in fp16 or fp32,
// with the channels padded by zeros to a multiple of 8. Biases and means are always fp32.
namespace salvo::cuda {

struct Queue {
  cudaStream_t stream;
  bool half;
};

// Boards from `positions` on are padding, and get zeros.
struct ExpandArguments {
  const Query* queries;
  int positions;
  void* output;
};
cudaError_t ExpandPlanes(Queue queue, int boards, const ExpandArguments& arguments);

// What follows a linear operation: output = activation(sums + biases + residual).
struct Epilogue {
  const float* biases;
  const void* residual;  // Optional.
  Activation activation;
  void* output;
  int channels;
};
// Takes the sums from the output.
cudaError_t FinishInPlace(Queue queue, int rows, const Epilogue& epilogue);

// means: [board][channel]
cudaError_t MeanOverSquares(Queue queue, int boards, const void* tensor, int channels,
                            float* means);

// Squeeze-excitation, then the residual and the activation, in place.
struct ExciteArguments {
  const float* means;
  const void* squeeze_weights;  // [hidden][channel]
  const float* squeeze_biases;
  int hidden;
  Activation hidden_activation;
  const void* excite_weights;  // [hidden][gate or shift][channel]
  Epilogue epilogue;           // Its biases are [gate or shift][channel].
};
cudaError_t Excite(Queue queue, int boards, const ExciteArguments& arguments);

// The last layer of a head. Its outputs are summed and kept in fp32.
struct HeadLayer {
  const void* input;    // Null for a head that the network lacks.
  const void* weights;  // [output][tap, for a convolution][depth]
  const float* biases;
  int depth;  // A square's channels for a convolution, and else all of a position's numbers.
  bool convolution;
  int outputs;
  Activation activation;
  // For op::PairLogits. The input then holds the queries, and the weights are the promotions'.
  const void* keys;
  float pair_scale;
};

// Computes the value, the moves left, and the logits of the legal moves only.
struct HeadArguments {
  const Query* queries;
  Answer* answers;
  const int* policy_places;  // For each policy index, 64 * output + square.
  HeadLayer policy;
  HeadLayer value;
  HeadLayer moves_left;
};
cudaError_t ComputeHeads(Queue queue, int positions, const HeadArguments& arguments);

}  // namespace salvo::cuda
