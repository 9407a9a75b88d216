#pragma once

#include <cuda_runtime_api.h>

#include "neural/learning/training_device.h"

namespace salvo::cuda {

cudaError_t RunRows(cudaStream_t stream, const instruction::ForRows& task);
cudaError_t SumColumns(cudaStream_t stream, const instruction::SumColumns& task);

// `count` matrices of floats, each of `lines` stored rows.
struct FloatLines {
  size_t size() const { return static_cast<size_t>(count) * lines * length; }

  float* data;
  int length;
  int lines = 1;
  int line = 0;
  int count = 1;
  size_t next = 0;
};

// To and from a dense array of a precision. Overflow gives infinity, which loss scaling looks for.
cudaError_t Narrow(cudaStream_t stream, TrainingPrecision precision, const FloatLines& from,
                   void* to);
cudaError_t Widen(cudaStream_t stream, TrainingPrecision precision, void* from,
                  const FloatLines& to, bool accumulates);

}  // namespace salvo::cuda
