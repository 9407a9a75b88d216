// A network compiled for one set of kernels: its packed weights, and a step for each fused node.
#pragma once

#include <set>
#include <stop_token>

#include "backends/cpu/int8_layer.h"
#include "backends/cpu/weight_packer.h"
#include "backends/precision/layer_choice.h"
#include "system/pages.h"

namespace salvo::cpu {

// Threads share it, each with a workspace of its own. A "pass" takes a few positions through it.
class Program {
 public:
  static constexpr int kUsualPassSize = 12;

  static graph::Graph FuseFor(const Kernels& kernels, graph::Graph plain);
  // The result runs in fp32, from untransformed filters only.
  static absl::StatusOr<Program> Compile(graph::Graph fused, const Kernels& kernels);

  // The layers that could take int8, which it prepares them for.
  std::vector<Candidate> PrepareInt8(const Calibration& calibration);
  // Derives the weights for a precision, in place of those derived before. Prepared layers may take
  // int8 instead, and small layers stay in fp32.
  absl::Status DeriveWeights(Precision precision, const std::set<graph::TensorId>& int8 = {});
  // Frees the fp32 weights that the precision does not use. Nothing can be derived afterwards.
  void FreeUnusedWeights();
  // Of the multiply-adds, the share in layers that could take int8.
  double Int8Share() const;
  // Whether dense layers take most of them, as in a transformer.
  bool IsMostlyDense() const;

  const Kernels& kernels() const { return kernels_; }
  // The most positions that a pass takes: enough to share the cost of reading the weights, and few
  // enough for their tensors to stay cached.
  int pass_size() const { return pass_size_; }

  // In fp32, up to this many positions go one by one through the compact kernels. The results are
  // the same either way, and the speeds depend on the machine's memory.
  void set_compact_limit(int positions) { compact_limit_ = positions; }
  int MeasureCompactLimit(const Pages& workspace) const;
  // The time for a position if its matrix products ran at this core's peak, and nothing else
  // counted.
  double MeasureSecondsAtPeak() const;

  // It starts with the core's scratch memory, for tasks.
  absl::StatusOr<Pages> NewWorkspace() const;

  // Takes at most a pass. Gives up between layers if asked to stop.
  void Run(std::span<const Query> queries, std::span<Answer> answers, const Pages& workspace,
           ThreadTeam& team, const std::stop_token& stop,
           const LayerObserver* observer = nullptr) const;
  // Takes any number of positions, on this core alone.
  absl::StatusOr<std::vector<Answer>> Evaluate(std::span<const Query> queries,
                                               const LayerObserver* observer = nullptr) const;

 private:
  using TensorId = graph::TensorId;

  enum class Kind {
    kNothing,   // A parameter, planes that are only ever read packed, or part of a later step.
    kOnDemand,  // A term of the policy, computed for the legal moves only.
    kPlanes,
    kPlaneConvolution,
    kConvolution,
    kDense,
    kAttention,
    kFormula,  // Any row operation.
  };
  struct Step {
    Kind kind = Kind::kNothing;
    TensorId formula = 0;  // The node whose formula it runs, which a reshape may have taken over.
    PackedLayer layer;
    Chaining chaining;
    size_t offset = 0;  // Of the result, in a workspace.
  };
  class Pass;

  Program(graph::Graph graph, Kernels kernels)
      : graph_(std::move(graph)), kernels_(std::move(kernels)), steps_(graph_.size()) {}

  bool IsConvolution(TensorId id) const { return steps_[id].kind == Kind::kConvolution; }
  bool IsDenseOverRows(TensorId id) const;
  bool IsFp32(const PackedLinear& linear) const {
    return linear.arithmetic == &kernels_.arithmetic(Precision::kFp32);
  }
  bool TakesInt8(TensorId id) const;
  double MultiplyAdds(TensorId id) const;
  // From one of Winograd's points to the next.
  size_t PointStride(size_t positions) const;
  // From one block of a tensor to the next.
  size_t Stride(TensorId id, size_t positions) const;
  absl::Status ChooseKernels();
  void PackWeights(WeightPacker packer);
  void DeriveLayer(TensorId id, float* weights) const;
  void ChainConvolutions();
  void PlanWorkspace();

  graph::Graph graph_;
  Kernels kernels_;
  std::vector<Step> steps_;  // One for each node.
  std::map<TensorId, Int8Layer> int8_layers_;
  Pages fixed_weights_;
  Pages original_weights_;
  Pages derived_weights_;
  Precision precision_ = Precision::kFp32;
  int compact_limit_ = INT32_MAX;
  int pass_size_ = kUsualPassSize;
  bool has_gaps_ = true;           // See Stride.
  size_t widest_convolution_ = 0;  // In padded channels.
  // Within a workspace, in floats.
  size_t excitation_offset_ = 0;
  size_t points_offset_ = 0;
  size_t workspace_size_ = 0;
};

}  // namespace salvo::cpu
