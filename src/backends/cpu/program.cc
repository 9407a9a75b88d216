#include "backends/cpu/program.h"

#include <algorithm>
#include <map>

#include "base/status_macros.h"
#include "base/stopwatch.h"
#include "neural/buffer_plan.h"

namespace salvo::cpu {
namespace {

absl::Status CheckRunnable(const FusedGraph& graph) {
  const TensorId policy = graph.outputs.policy;
  const auto* last = graph.At<op::Layer>(policy);
  if (!graph.At<op::PairLogits>(policy) &&
      (!last || last->excitation || last->norm || last->activation != Activation::kNone ||
       graph.nodes[policy].inputs.size() > 1)) {
    return absl::UnimplementedError("the cpu backend needs a policy head that ends linearly");
  }
  return absl::OkStatus();
}

double PeakRate(const Arithmetic& arithmetic) {
  double best = 0;
  for (const Stopwatch all; all.seconds() < 0.2;) {
    const Stopwatch one;
    const auto count = static_cast<double>(arithmetic.spin(200'000));
    best = std::max(best, count / one.seconds());
  }
  return best;
}

}  // namespace

absl::StatusOr<Program> Program::Compile(Network network, const Kernels& kernels) {
  ASSIGN_OR_RETURN(FusedGraph graph,
                   Fuse(network.graph, network.parameters, static_cast<int>(kernels.block)));
  RETURN_IF_ERROR(CheckRunnable(graph));
  Program program(std::move(graph), kernels);
  Arena fixed;
  Arena originals;
  program.PackWeights({network.parameters, kernels, fixed, originals});
  ASSIGN_OR_RETURN(program.fixed_weights_, Pages::Reserve(fixed.size * sizeof(float)));
  ASSIGN_OR_RETURN(program.original_weights_, Pages::Reserve(originals.size * sizeof(float)));
  fixed = {program.fixed_weights_.as<float>()};
  originals = {program.original_weights_.as<float>()};
  program.PackWeights({network.parameters, kernels, fixed, originals});
  program.ChainConvolutions();
  program.PlanWorkspace();
  return program;
}

absl::Status Program::DeriveWeights(Precision precision) {
  precision_ = precision;
  compact_limit_ = 0;
  derived_weights_ = {};
  // Layers that share their weights go on sharing them.
  std::map<const float*, std::pair<TensorId, size_t>> first_users;
  size_t size = 0;
  for (TensorId id = 0; id < graph_.size(); ++id) {
    PackedLinear& linear = steps_[id].layer.linear;
    if (!linear.original) continue;
    const bool widens = precision == Precision::kInt8 && !TakesInt8(id);
    linear.arithmetic = &kernels_.arithmetic(widens ? Precision::kInt16 : precision);
    linear.weights = linear.original;
    if (precision == Precision::kFp32 && !IsConvolution(id)) continue;
    if (!first_users.try_emplace(linear.original, id, size).second) continue;
    size += (IsConvolution(id) ? kPoints : 1) * linear.out_blocks *
            linear.arithmetic->panel_size(linear.in_blocks);
  }
  ASSIGN_OR_RETURN(derived_weights_, Pages::Reserve(size * sizeof(float)));
  std::vector<float> transformed;
  for (TensorId id = 0; id < graph_.size(); ++id) {
    PackedLinear& linear = steps_[id].layer.linear;
    if (!first_users.contains(linear.original)) continue;
    const auto [first, offset] = first_users.at(linear.original);
    if (first == id) {
      DeriveLayer(linear, IsConvolution(id), derived_weights_.as<float>() + offset, transformed);
    } else {
      linear = steps_[first].layer.linear;
    }
  }
  return absl::OkStatus();
}

void Program::DeriveLayer(PackedLinear& linear, bool convolution, float* weights,
                          std::vector<float>& transformed) const {
  const Arithmetic& arithmetic = *linear.arithmetic;
  const size_t panel = arithmetic.panel_size(linear.in_blocks);
  const size_t matrix = linear.out_blocks * panel;
  const size_t plain_panel = kernels_.arithmetic(Precision::kFp32).panel_size(linear.in_blocks);
  linear.weights = weights;
  for (size_t block = 0; block < linear.out_blocks; ++block, weights += panel) {
    if (!convolution) {
      arithmetic.encode_panel(linear.original + block * plain_panel, linear.in_blocks, weights);
    } else if (precision_ == Precision::kFp32) {
      kernels_.transform_filters(linear, block, weights, matrix);
    } else {
      const size_t stride = plain_panel + kernels_.block;
      transformed.resize(kPoints * stride);
      kernels_.transform_filters(linear, block, transformed.data(), stride);
      for (size_t point = 0; point < kPoints; ++point) {
        arithmetic.encode_panel(&transformed[point * stride], linear.in_blocks,
                                weights + point * matrix);
      }
    }
  }
}

void Program::Settle() {
  if (precision_ != Precision::kFp32) original_weights_ = {};
}

bool Program::IsMostlyDense() const {
  double balance = 0;
  for (TensorId id = 0; id < graph_.size(); ++id) {
    balance += TakesInt8(id) ? MultiplyAdds(id) : -MultiplyAdds(id);
  }
  return balance > 0;
}

double Program::MeasureSecondsAtPeak() const {
  std::map<const Arithmetic*, double> work;
  for (TensorId id = 0; id < graph_.size(); ++id) {
    const Arithmetic* const own = steps_[id].layer.linear.arithmetic;
    work[own ? own : &kernels_.arithmetic(Precision::kFp32)] += MultiplyAdds(id);
  }
  double seconds = 0;
  for (const auto& [arithmetic, count] : work) seconds += count / PeakRate(*arithmetic);
  return seconds;
}

absl::StatusOr<Pages> Program::NewWorkspace() const {
  return Pages::Reserve(workspace_size_ * sizeof(float));
}

Program::Program(FusedGraph graph, Kernels kernels)
    : graph_(std::move(graph)), kernels_(std::move(kernels)), steps_(graph_.size()) {}

int Program::KernelOf(TensorId id) const {
  const auto* layer = graph_.At<op::Layer>(id);
  return layer ? layer->linear.kernel : 0;
}

bool Program::IsConvolution(TensorId id) const {
  return KernelOf(id) == 3 && id != graph_.outputs.policy && !ConvolvesPlanes(id);
}

// Among the input planes, the clock would leave no steps for the pieces.
bool Program::TakesInt8(TensorId id) const {
  return KernelOf(id) == 1 && graph_.shape(id).rows > 1 && !graph_.At<op::Join>(InputOf(id));
}

// Those that are done, without the few of the first and last layers.
double Program::MultiplyAdds(TensorId id) const {
  const Shape shape = graph_.shape(id);
  if (graph_.At<op::JoinedAttention>(id)) return 2.0 * kSquares * shape.size();
  if (KernelOf(id) == 0 || id == graph_.outputs.policy || ConvolvesPlanes(id)) return 0;
  const double rows = IsConvolution(id) ? kTiles * kPoints : shape.rows;
  return rows * shape.channels * graph_.shape(InputOf(id)).channels;
}

size_t Program::Padded(size_t channels) const {
  return (channels + kernels_.block - 1) & -kernels_.block;
}

size_t Program::SlotSize(size_t positions) const {
  // An odd number of patches spreads the slots over all the sets of a cache.
  return (widest_convolution_ / kernels_.block * positions | 1) * kTiles * kernels_.block;
}

size_t Program::Stride(TensorId id, size_t positions) const {
  const size_t rows = graph_.shape(id).rows * positions;
  // Likewise a gap spreads the blocks, which a transformer reads side by side.
  const size_t gap = ConvolvesPlanes(1) || rows % 8 != 0 ? 0 : (rows < kSquares ? 1 : 13);
  return (rows + gap) * kernels_.block;
}

void Program::PackWeights(WeightPacker packer) {
  for (TensorId id = 0; id < graph_.size(); ++id) {
    PackedLayer& packed = steps_[id].layer;
    const size_t outputs = graph_.shape(id).channels;
    if (const auto* gates = graph_.At<op::SquareGates>(id)) {
      packed.linear = packer.PackGates(*gates, outputs);
    } else if (const auto* pairs = graph_.At<op::PairLogits>(id)) {
      packed.linear =
          packer.PackByOutput({1, pairs->promotions, ""}, graph_.shape(InputOf(id)).channels, 4);
    } else if (const auto* layer = graph_.At<op::Layer>(id)) {
      const size_t inputs = graph_.shape(InputOf(id)).channels;
      if (id == graph_.outputs.policy) {
        packed.linear = packer.PackByOutput(layer->linear, inputs, outputs);
      } else {
        packed = ConvolvesPlanes(id) ? packer.PackInputLayer(*layer, outputs)
                                     : packer.PackLayer(*layer, inputs, outputs);
      }
    }
  }
}

void Program::ChainConvolutions() {
  const std::vector<std::vector<TensorId>> readers = graph_.Readers();
  for (TensorId id = 0; id < graph_.size(); ++id) {
    if (!IsConvolution(id)) continue;
    TensorId next = id + 1;
    while (next < graph_.size() && !IsConvolution(next)) ++next;
    if (next == graph_.size() || InputOf(next) != id) continue;
    steps_[id].chaining.transform_output = true;
    steps_[id].chaining.store_output = readers[id].size() > 1;
    steps_[next].chaining.input_is_transformed = true;
  }
}

void Program::PlanWorkspace() {
  size_t excitation_size = 0;
  for (TensorId id = 0; id < graph_.size(); ++id) {
    if (!IsConvolution(id)) continue;
    const PackedLayer& layer = steps_[id].layer;
    const size_t blocks = std::max(layer.linear.in_blocks, layer.linear.out_blocks);
    widest_convolution_ = std::max(widest_convolution_, blocks * kernels_.block);
    excitation_size =
        std::max(excitation_size, (3 * blocks + layer.squeeze.out_blocks) * kernels_.block);
  }
  // A wide tower's tensors overflow a core's own cache anyway.
  if (widest_convolution_ >= 192) pass_size_ *= 2;
  // A transformer uses each weight for 64 rows of a position, not 4.
  if (IsMostlyDense()) pass_size_ /= 2;

  const std::vector<int> buffers = PlanBuffers(graph_);
  std::vector<size_t> sizes(std::ranges::max(buffers) + 1);
  size_t room = RoomToEncode(size_t{kTiles} * pass_size_, widest_convolution_);
  for (TensorId id = 0; id < graph_.size(); ++id) {
    const size_t rows = size_t{1} * graph_.shape(id).rows * pass_size_;
    const size_t channels = Padded(graph_.shape(id).channels);
    sizes[buffers[id]] =
        std::max(sizes[buffers[id]], channels * (rows + (rows < kSquares ? 1 : 13)));
    room = std::max(room, RoomToEncode(std::min(rows, kChunkRows), channels));
    if (const auto* attention = graph_.At<op::JoinedAttention>(id)) {
      room = std::max(room, RoomToAttend(attention->head_size));
    }
  }
  workspace_size_ = Padded(room);
  std::vector<size_t> offsets;
  for (const size_t size : sizes) {
    offsets.push_back(workspace_size_);
    workspace_size_ += size;
  }
  for (TensorId id = 0; id < graph_.size(); ++id) steps_[id].offset = offsets[buffers[id]];
  excitation_offset_ = workspace_size_;
  points_offset_ = excitation_offset_ + excitation_size * pass_size_;
  workspace_size_ = points_offset_ + (2 * kPoints + 1) * SlotSize(pass_size_);
}

}  // namespace salvo::cpu
