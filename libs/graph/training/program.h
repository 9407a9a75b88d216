// The pass that turns a plain graph into instructions for a fixed number of positions: its forward
// pass and, for training, its gradients.
#pragma once

#include <map>

#include "graph/memory_planner.h"
#include "graph/training/parameter_layout.h"

namespace graph {

struct ProgramOptions {
  int positions = 1;
  int group = 1;  // Positions that are normalised together.
  // Both are in the layout's order. The program adds to the gradients. Without them it has no
  // backward pass, and normalises by the running statistics.
  float* weights = nullptr;
  float* gradients = nullptr;
  // Keeps only the tensors between blocks, and runs each block again on the way back.
  bool recomputes = false;
  // Of the tensors between operations, and their gradients. The input, the outputs, the weights and
  // all sums over rows are fp32.
  NumberFormat activations = NumberFormat::kFp32;
};

// To use it: fill in the input, run `forward`, add to the outputs' gradients, and run `backward`.
struct Program {
  struct Output {
    float* values = nullptr;
    float* gradients = nullptr;  // The forward pass clears them.
  };
  // Instructions after which the gradients from `offset` to the stage before's are final. They can
  // be summed over threads and ranks while later stages run.
  struct Stage {
    std::vector<Instruction> instructions;
    size_t offset;
  };

  float* input = nullptr;
  std::map<TensorId, Output> outputs;
  std::vector<Instruction> forward;
  std::vector<Stage> backward;
};

// Programs of one planner share their memory, so only one of them may run at a time.
Program Compile(const Graph& graph, const ParameterLayout& layout, const ProgramOptions& options,
                MemoryPlanner<float*>& planner);

}  // namespace graph
