#pragma once

#include <span>
#include <stop_token>
#include <vector>

#include "absl/status/statusor.h"
#include "backends/cpu/kernels.h"
#include "backends/cpu/weight_packer.h"
#include "neural/fusion.h"
#include "neural/models/network.h"
#include "system/pages.h"

namespace salvo::cpu {

// A network compiled for one set of kernels. Threads share it, each with a workspace of its own.
class Program {
 public:
  static constexpr int kUsualPassSize = 12;

  // The result runs in fp32, from untransformed filters only.
  static absl::StatusOr<Program> Compile(Network network, const Kernels& kernels);

  // Derives the weights for a precision, in place of those derived before. 3x3 layers and those
  // that are sensitive to rounding take int16 for int8, and small layers stay in fp32.
  absl::Status DeriveWeights(Precision precision);
  // Frees the fp32 weights that the precision does not use. Nothing can be derived afterwards.
  void Settle();
  // Whether most of the work is in dense layers over the squares, which int8 applies to.
  bool IsMostlyDense() const;

  Precision precision() const { return precision_; }
  const std::string& instruction_set() const { return kernels_.instruction_set; }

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

  // It starts with the core's room, for tasks.
  absl::StatusOr<Pages> NewWorkspace() const;

  // Takes at most a pass. Gives up between layers if asked to stop.
  void Run(std::span<const Query> queries, std::span<Answer> answers, const Pages& workspace,
           Crew& crew, const std::stop_token& stop) const;

 private:
  struct Step {
    PackedLayer layer;
    Chaining chaining;
    size_t offset = 0;  // Of the result, in a workspace.
  };
  class Pass;

  Program(FusedGraph graph, Kernels kernels);

  TensorId InputOf(TensorId id) const { return graph_.nodes[id].inputs[0]; }
  int KernelOf(TensorId id) const;
  bool ConvolvesPlanes(TensorId id) const { return id == 1 && KernelOf(id) == 3; }
  bool IsConvolution(TensorId id) const;
  bool TakesInt8(TensorId id) const;
  double MultiplyAdds(TensorId id) const;
  size_t Padded(size_t channels) const;
  size_t SlotSize(size_t positions) const;
  // From one block of a tensor to the next.
  size_t Stride(TensorId id, size_t positions) const;
  void PackWeights(WeightPacker packer);
  void DeriveLayer(PackedLinear& linear, bool convolution, float* weights,
                   std::vector<float>& transformed) const;
  void ChainConvolutions();
  void PlanWorkspace();

  FusedGraph graph_;
  Kernels kernels_;
  std::vector<Step> steps_;  // One for each node.
  Pages fixed_weights_;
  Pages original_weights_;
  Pages derived_weights_;
  Precision precision_ = Precision::kFp32;
  int compact_limit_ = INT32_MAX;
  int pass_size_ = kUsualPassSize;
  size_t widest_convolution_ = 0;
  size_t excitation_offset_ = 0;
  size_t points_offset_ = 0;
  size_t workspace_size_ = 0;
};

}  // namespace salvo::cpu
