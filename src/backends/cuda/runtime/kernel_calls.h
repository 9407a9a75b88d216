// A function for each kernel of kernels/, which divides its work into blocks and launches it.
#pragma once

#include "backends/cuda/kernels/formula_kernels.h"
#include "backends/cuda/kernels/kernels.h"
#include "backends/cuda/kernels/product.h"
#include "backends/cuda/kernels/transformer_kernels.h"
#include "backends/cuda/runtime/launch.h"

namespace salvo::cuda {

struct Queue {
  CUstream stream;
  bool half;  // The type of the tensors.
};

absl::Status ExpandPlanes(Queue queue, int boards, const ExpandArguments& arguments);
// Takes the sums from the output.
absl::Status FinishInPlace(Queue queue, int rows, const Epilogue& epilogue,
                           const Int8Copy& copy = {});
absl::Status MeanOverSquares(Queue queue, int boards, const MeanArguments& arguments);
absl::Status Excite(Queue queue, int boards, const Excitation& excitation, const float* means,
                    const Epilogue& epilogue);
absl::Status ComputeHeads(Queue queue, int positions, const HeadArguments& arguments);

absl::Status FinishAndNormalise(Queue queue, const NormArguments& arguments);
// Tensor cores need fp16, and a card from Turing on.
absl::Status Attend(Queue queue, int boards, bool on_tensor_cores,
                    const AttentionArguments& arguments);

// Takes the shape that each board has in `from`.
absl::Status Transpose(Queue queue, int boards, graph::Shape shape, const void* from, void* to);
absl::Status RunRows(CUstream stream, const graph::instruction::ForRows& task);
absl::Status RunRows(CUstream stream, const formula::ForExamples& task);
absl::Status SumColumns(CUstream stream, const graph::instruction::SumColumns& task);
// Copies `count` tensors to another format, or adds them to what is there. In training, overflow
// gives infinity, which loss scaling looks for.
absl::Status Convert(CUstream stream, int count, const graph::Operand& from,
                     const graph::Operand& to, bool accumulates = false);

}  // namespace salvo::cuda
