// The real kernels, compiled for the host.
#include "cuda_host/cutlass.h"
#include "cuda_host/primitives.h"

#include "backends/cuda/kernels/formula_kernels.cu"
#include "backends/cuda/kernels/kernels.cu"
#include "backends/cuda/kernels/mma_convolution.cu"
#include "backends/cuda/kernels/primitive_probe.cu"
#include "backends/cuda/kernels/product.cu"
#include "backends/cuda/kernels/transformer_kernels.cu"
