// The kernels that run the formulas of libs/graph, and the others that training needs.
#pragma once

#include <cuda_runtime_api.h>

#include "neural/learning/training_device.h"

namespace salvo::cuda {

cudaError_t RunRows(cudaStream_t stream, const graph::instruction::ForRows& task);
cudaError_t RunRows(cudaStream_t stream, const formula::ForExamples& task);
cudaError_t SumColumns(cudaStream_t stream, const graph::instruction::SumColumns& task);

// Copies `count` tensors to another format, or adds them to what is there. In training, overflow
// gives infinity, which loss scaling looks for.
cudaError_t Convert(cudaStream_t stream, int count, const graph::Operand& from,
                    const graph::Operand& to, bool accumulates = false);

}  // namespace salvo::cuda
