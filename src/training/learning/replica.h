#pragma once

#include <array>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "training/program_builder.h"

namespace salvo {

// Summed over positions, and indexed by formula::Losses::Score.
using Scores = std::array<double, formula::Losses::kScores>;

struct LossWeights {
  float policy = 1;
  float value = 1;
  float moves_left = 0.1f;
};

// One thread's programs and memory, which take a micro-batch through a graph and back.
class Replica {
 public:
  struct Plan {
    int positions;
    int group;
    bool recomputes;  // Keeps only the tensors between blocks, and runs each block again on the way
                      // back.
    LossWeights losses;
    float* weights;
    float* average;
  };

  // Unusable if the arena has failed afterwards, and until the device is prepared for `learning`.
  Replica(TrainingDevice& device, DeviceArena& arena, const Graph& graph,
          const ParameterLayout& layout, const Plan& plan);

  TrainingDevice& device() const { return device_; }
  const std::vector<Instruction>& learning() const { return learning_; }
  float* gradients() const { return gradients_; }
  // Stretches of the gradients, in the order in which they are finished.
  std::vector<std::span<float>> Buckets() const;

  // Sets the gradients to `scale` times their sum over a whole number of micro-batches.
  absl::Status Learn(std::span<const Example> examples, float scale, Scores& scores,
                     absl::FunctionRef<void(size_t bucket)> on_finished);
  // With the averaged weights, and any number of examples.
  absl::Status Evaluate(std::span<const Example> examples, Scores& scores);

 private:
  class Compiler;

  // After that many instructions, the gradients from that offset on are final.
  struct Milestone {
    size_t instructions;
    size_t offset;
  };

  void Upload(std::span<const Example> examples);
  absl::Status AddScores(size_t positions, Scores& scores);

  TrainingDevice& device_;
  size_t positions_;
  size_t parameters_;
  float* gradients_;
  float* examples_;
  float* scores_;
  float* scale_;
  std::vector<Instruction> learning_;
  std::vector<Milestone> milestones_;
  std::vector<Instruction> evaluating_;
};

}  // namespace salvo
