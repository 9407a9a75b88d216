// A network's weights on a device, and the steps that improve them. Ranks stay equal by making the
// same update from the same summed gradients.
#pragma once

#include <deque>
#include <memory>

#include "neural/models/network.h"
#include "training/learning/batch_shape.h"
#include "training/learning/replica.h"

namespace salvo {

enum class Optimizer { kAdamW, kSgd, kMuon };
inline constexpr std::array kOptimizerNames{"adamw", "sgd", "muon"};

struct LearnerOptions {
  Optimizer optimizer = Optimizer::kAdamW;
  float momentum = 0.9f;
  float weight_decay = -1;       // Negative for what suits the optimiser.
  float max_gradient_norm = 10;  // 0 for no clipping.
  float averaging = 0.995f;      // The decay of the moving average of the weights.
  LossWeights losses;
  int memory_limit_mb = 0;
  bool narrow_sums = false;  // Whether ranks exchange gradients in bf16.
};

class Learner {
 public:
  enum Array { kWeights, kAverage, kFirstMoment, kSecondMoment, kGradients };

  struct Result {
    Scores scores{};  // Means over the positions of all ranks.
    double gradient_norm = 0;
  };

  // The devices and the cluster must outlive it.
  static absl::StatusOr<std::unique_ptr<Learner>> Create(Network network,
                                                         const LearnerOptions& options,
                                                         BatchShape batch,
                                                         const TrainingDevices& devices,
                                                         Cluster& cluster);
  static absl::StatusOr<std::unique_ptr<Learner>> Create(const lczero::NetworkFile& file,
                                                         const LearnerOptions& options,
                                                         BatchShape batch,
                                                         const TrainingDevices& devices,
                                                         Cluster& cluster);

  const NetworkTraits& traits() const { return network_.traits; }
  size_t parameter_count() const { return layout_.parameter_count(); }
  // The device, and how the batch and the memory are shared out.
  const std::string& description() const { return description_; }

  // Takes this rank's examples. The gradients are of the mean loss, times `loss_scale`.
  absl::StatusOr<Result> FindGradients(std::span<const Example> examples, float loss_scale = 1);
  // Applies them as step number `step`, from 1.
  void Update(const Result& result, float loss_scale, int64_t step, float learning_rate);
  // Of the averaged weights. Each rank takes its share of the same examples.
  absl::StatusOr<Scores> Evaluate(std::span<const Example> examples);

  // Only the tensors that are trained are read or set.
  absl::Status Read(Array array, graph::Parameters& tensors);
  void Write(Array array, const graph::Parameters& tensors);

 private:
  Learner(Network network, const LearnerOptions& options, BatchShape batch,
          const TrainingDevices& devices, Cluster& cluster);

  absl::Status PlanMemory();
  absl::Status TryPlan(int threads, int groups_at_once, bool recomputes);
  std::vector<float> Roles() const;
  void SumStage(size_t stage, TrainingDevice& worker);
  Scores MeansOf(const std::vector<Scores>& parts, size_t positions);

  Network network_;  // Without the values of the parameters that are learnt.
  graph::ParameterLayout layout_;
  LearnerOptions options_;
  BatchShape batch_;
  const TrainingDevices& devices_;
  TrainingDevice& device_;
  Cluster& cluster_;
  std::string description_;

  std::optional<DeviceArena> arena_;
  std::array<float*, kGradients + 1> arrays_{};
  float* roles_ = nullptr;
  float* squares_ = nullptr;  // For each row of the gradients.
  std::deque<Replica> replicas_;
  std::vector<graph::Instruction> orthogonalisation_;  // Empty but for Muon.
};

}  // namespace salvo
