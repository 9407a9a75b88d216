// The kernels that run the formulas of libs/graph, and the others that training needs.
#pragma once

#include "backends/cuda/kernels/kernels.h"
#include "graph/training/instructions.h"
#include "neural/learning/example_formulas.h"

namespace salvo::cuda {

// The driver finds a kernel by its name, so each formula is listed here to get one.
#define SALVO_FORMULAS(X)                 \
  X(graph::op, Activate)                  \
  X(graph::op, Scale)                     \
  X(graph::op, Add)                       \
  X(graph::op, MultiplyAdd)               \
  X(graph::op, BatchNorm)                 \
  X(graph::op, LayerNorm)                 \
  X(graph::op, MeanOverRows)              \
  X(graph::op, PairwiseDots)              \
  X(graph::op, Transpose)                 \
  X(graph::op, Reshape)                   \
  X(graph::op, Slice)                     \
  X(graph::op, Join)                      \
  X(graph::op, ResizeHeads)               \
  X(graph::formula, Clear)                \
  X(graph::formula, ActivateBack)         \
  X(graph::formula, BatchNormFactors)     \
  X(graph::formula, BatchNormFactorsBack) \
  X(graph::formula, BatchNormBack)        \
  X(graph::formula, LayerNormBack)        \
  X(graph::formula, Softmax)              \
  X(graph::formula, SoftmaxBack)          \
  X(graph::formula, SumSquares)           \
  X(graph::formula, GatherMomentum)       \
  X(graph::formula, ToUnitLength)         \
  X(graph::formula, Update)               \
  X(formula, ExpandPlanes)                \
  X(formula, Losses)

inline constexpr int kRowsPerBlock = 4;  // A warp takes a row.
inline constexpr int kColumnThreads = 8 * kWarp;

template <typename Formula>
struct RowArguments {
  Formula formula;
  graph::Operands operands;
};

}  // namespace salvo::cuda
