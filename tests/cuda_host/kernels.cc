// The real kernels, compiled for the host.
#include "cuda_host/primitives.h"

#include "backends/cuda/kernels.cu"
#include "backends/cuda/mma_convolution.cu"
#include "backends/cuda/primitive_probe.cu"
#include "backends/cuda/training_kernels.cu"
#include "backends/cuda/transformer_kernels.cu"
