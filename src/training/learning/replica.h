// One thread's copy of a network in training: its programs, its tensors and its gradients.
#pragma once

#include "absl/functional/function_ref.h"
#include "graph/training/program.h"
#include "training/learning/device_arena.h"

namespace salvo {

// Summed over positions, and indexed by formula::Losses::Score.
using Scores = std::array<double, formula::Losses::kScores>;
using LossWeights = formula::Losses::Weights;

class Replica {
 public:
  // The options are those of a micro-batch, but for the gradients, which it allocates itself. It is
  // unusable if the arena has failed afterwards, and until the device is prepared.
  Replica(TrainingDevice& device, DeviceArena& arena, const graph::Graph& graph,
          const graph::ParameterLayout& layout, graph::ProgramOptions options, float* average);

  TrainingDevice& device() const { return device_; }
  const graph::Program& learning() const { return learning_; }
  float* gradients() const { return gradients_; }

  // Sets the gradients to their sum over a whole number of micro-batches. Reports each stage of the
  // backward pass once its gradients are final.
  absl::Status Learn(std::span<const Example> examples, const LossWeights& weights, Scores& scores,
                     absl::FunctionRef<void(size_t stage)> on_finished);
  // With the averaged weights, and any number of examples.
  absl::Status Evaluate(std::span<const Example> examples, Scores& scores);

 private:
  // From a micro-batch to its scores, and the gradients of the outputs.
  void Forward(const graph::Program& program, std::span<const Example> examples,
               const LossWeights& weights);
  absl::Status AddScores(size_t positions, Scores& scores);

  TrainingDevice& device_;
  const graph::Graph& graph_;
  int positions_;
  size_t parameters_;
  float* gradients_;
  float* examples_;
  float* scores_;
  std::vector<const int*> policy_places_;  // For each term.
  graph::Program learning_;
  graph::Program evaluating_;
};

}  // namespace salvo
