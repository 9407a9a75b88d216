#include "backends/cpu/program.h"

#include <algorithm>

#include "base/status_macros.h"
#include "base/stopwatch.h"
#include "graph/fusion.h"
#include "graph/memory_planner.h"

namespace salvo::cpu {
namespace {

namespace op = graph::op;

// In rows. An odd number of them between a tensor's blocks spreads those over the cache's sets.
size_t GapAfter(size_t rows) { return rows < kSquares ? 1 : 13; }

// The best of many short runs, as anything else on the machine can only slow one down.
double PeakRate(const Arithmetic& arithmetic) {
  constexpr double kSeconds = 0.2;
  constexpr int64_t kRounds = 200'000;  // Under a millisecond.
  double best = 0;
  for (const Stopwatch all; all.seconds() < kSeconds;) {
    const Stopwatch one;
    const auto count = static_cast<double>(arithmetic.spin(kRounds));
    best = std::max(best, count / one.seconds());
  }
  return best;
}

}  // namespace

graph::Graph Program::FuseFor(const Kernels& kernels, graph::Graph plain) {
  return Fuse(std::move(plain), {.head_multiple = static_cast<int>(kernels.block)});
}

absl::StatusOr<Program> Program::Compile(graph::Graph fused, const Kernels& kernels) {
  Program program(std::move(fused), kernels);
  RETURN_IF_ERROR(program.ChooseKernels());
  // The first packing only measures.
  Arena fixed;
  Arena originals;
  program.PackWeights({kernels, fixed, originals});
  ASSIGN_OR_RETURN(program.fixed_weights_, Pages::Reserve(fixed.size * sizeof(float)));
  ASSIGN_OR_RETURN(program.original_weights_, Pages::Reserve(originals.size * sizeof(float)));
  fixed = {program.fixed_weights_.as<float>()};
  originals = {program.original_weights_.as<float>()};
  program.PackWeights({kernels, fixed, originals});
  program.ChainConvolutions();
  program.PlanWorkspace();
  return program;
}

absl::Status Program::ChooseKernels() {
  const std::vector<std::vector<TensorId>> readers = graph_.Readers();
  std::vector<bool> on_demand = ComputableOnDemand(graph_);
  // Every element of these is wanted.
  on_demand[graph_.outputs.value] = false;
  if (graph_.outputs.moves_left) on_demand[*graph_.outputs.moves_left] = false;
  for (TensorId id = graph::Graph::kInput + 1; id < graph_.size(); ++id) {
    const graph::Node& node = graph_.nodes[id];
    const auto* layer = graph_.At<op::Layer>(id);
    Kind& kind = steps_[id].kind;
    if (auto* parameter = graph_.At<op::Parameter>(id)) {
      parameter->values = graph::Share(ChannelsLast(*parameter->values, parameter->dimensions));
    } else if (on_demand[id]) {
      kind = Kind::kOnDemand;
    } else if (layer && layer->is_convolution()) {
      const bool only_planes = node.inputs == std::vector{graph::Graph::kInput};
      kind = only_planes && !layer->excitation ? Kind::kPlaneConvolution : Kind::kConvolution;
      has_gaps_ = false;
    } else if (layer || graph_.At<op::JoinedAttention>(id)) {
      kind = layer ? Kind::kDense : Kind::kAttention;
    } else if (graph::FormulaOf(node.operation)) {
      kind = Kind::kFormula;
      steps_[id].formula = id;
      // A formula's result can be stored in its new shape at once.
      Step& source = steps_[node.inputs[0]];
      if (graph_.At<op::Reshape>(id) && source.kind == Kind::kFormula &&
          readers[node.inputs[0]].size() == 1) {
        steps_[id].formula = source.formula;
        source.kind = Kind::kNothing;
      }
    } else {
      return absl::UnimplementedError("it has no kernel for one of the network's operations");
    }
  }
  for (const TensorId id : readers[graph::Graph::kInput]) {
    const bool reads_packed = id < graph_.size() && steps_[id].kind == Kind::kPlaneConvolution;
    if (!reads_packed) steps_[graph::Graph::kInput].kind = Kind::kPlanes;
  }
  return absl::OkStatus();
}

void Program::PackWeights(WeightPacker packer) {
  for (TensorId id = 0; id < graph_.size(); ++id) {
    auto* const layer = graph_.At<op::Layer>(id);
    if (!layer) continue;
    PackedLayer& packed = steps_[id].layer;
    if (steps_[id].kind == Kind::kOnDemand) {
      packed.linear = packer.PackByOutput(layer->product);
    } else if (steps_[id].kind == Kind::kPlaneConvolution) {
      packed.linear = packer.PackForPlanes(layer->product);
    } else {
      packed = packer.PackLayer(*layer);
    }
    packed.activation = layer->activation;
  }
}

// A convolution that the next one reads transforms its result for it, while that is still cached.
void Program::ChainConvolutions() {
  const std::vector<std::vector<TensorId>> readers = graph_.Readers();
  std::optional<TensorId> last;
  for (TensorId id = 0; id < graph_.size(); ++id) {
    if (!IsConvolution(id)) continue;
    if (last == graph_.InputOf(id)) {
      steps_[*last].chaining.transform_output = true;
      steps_[*last].chaining.store_output = readers[*last].size() > 1;
      steps_[id].chaining.input_is_transformed = true;
    }
    last = id;
  }
}

// A workspace holds a task's scratch memory, the tensors, and the buffers of the convolutions.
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
  constexpr size_t kWideTower = 192;  // Its tensors overflow a core's own cache anyway.
  if (widest_convolution_ >= kWideTower) pass_size_ *= 2;
  // A transformer uses each weight for 64 rows of a position, not 4.
  if (IsMostlyDense()) pass_size_ /= 2;

  std::vector<size_t> sizes(graph_.size());
  size_t scratch = ScratchToEncode(size_t{kTiles} * pass_size_, widest_convolution_);
  for (TensorId id = 0; id < graph_.size(); ++id) {
    const graph::Shape shape = graph_.shape(id);
    const Kind kind = steps_[id].kind;
    if (kind == Kind::kNothing || kind == Kind::kOnDemand) continue;
    const size_t rows = size_t{1} * shape.rows * pass_size_;
    const size_t channels = kernels_.Padded(shape.channels);
    sizes[id] = channels * (rows + GapAfter(rows));
    scratch = std::max(scratch, ScratchToEncode(std::min(rows, kChunkRows), channels));
    if (const auto* attention = graph_.At<op::JoinedAttention>(id)) {
      scratch = std::max(scratch, ScratchToAttend(shape.channels / attention->heads));
    }
    if (kind != Kind::kFormula) continue;
    // It takes plain copies of one position's operands.
    size_t plain = shape.size() + kernels_.block;
    for (const TensorId x : graph_.nodes[steps_[id].formula].inputs)
      plain += graph_.shape(x).size();
    scratch = std::max(scratch, plain);
  }
  size_t end = kernels_.Padded(scratch);
  graph::MemoryPlanner<size_t> planner([&](size_t size) { return std::exchange(end, end + size); });
  const std::vector<size_t> offsets = planner.Place(graph_, sizes);
  for (TensorId id = 0; id < graph_.size(); ++id) steps_[id].offset = offsets[id];
  excitation_offset_ = end;
  points_offset_ = excitation_offset_ + excitation_size * pass_size_;
  // The points, their products, and one more: see Pass::PlaceWinogradBuffers.
  workspace_size_ = points_offset_ + (2 * kPoints + 1) * PointStride(pass_size_);
}

absl::Status Program::DeriveWeights(Precision precision, const std::set<TensorId>& int8) {
  precision_ = precision;
  compact_limit_ = 0;
  derived_weights_ = {};
  // Layers that share their weights go on sharing them.
  std::map<std::pair<const float*, const Arithmetic*>, size_t> offsets;
  std::vector<std::pair<TensorId, bool>> derived;  // With whether it is the first to use them.
  size_t size = 0;
  for (TensorId id = 0; id < graph_.size(); ++id) {
    PackedLinear& linear = steps_[id].layer.linear;
    if (!linear.original) continue;
    linear.arithmetic = &kernels_.arithmetic(int8.contains(id) ? Precision::kInt8 : precision);
    linear.weights = linear.original;
    if (const auto found = int8_layers_.find(id); found != int8_layers_.end()) {
      found->second.Apply(int8.contains(id), linear);
    }
    if (IsFp32(linear) && !IsConvolution(id)) continue;
    const bool is_new = offsets.try_emplace({linear.original, linear.arithmetic}, size).second;
    derived.emplace_back(id, is_new);
    const size_t matrix = linear.out_blocks * linear.arithmetic->panel_size(linear.in_blocks);
    if (is_new) size += (IsConvolution(id) ? kPoints : 1) * matrix;
  }
  ASSIGN_OR_RETURN(derived_weights_, Pages::Reserve(size * sizeof(float)));
  for (const auto& [id, is_new] : derived) {
    PackedLinear& linear = steps_[id].layer.linear;
    float* const weights =
        derived_weights_.as<float>() + offsets.at({linear.original, linear.arithmetic});
    if (is_new) DeriveLayer(id, weights);
    linear.weights = weights;
  }
  return absl::OkStatus();
}

std::vector<Candidate> Program::PrepareInt8(const Calibration& calibration) {
  SALVO_ASSERT(int8_layers_.empty());
  // The variance of a rounding error grows fivefold in each dimension of Winograd's transforms.
  constexpr double kWinogradNoise = 25;
  std::vector<Candidate> candidates;
  std::map<const float*, std::vector<float>> factors;  // By the weights.
  for (TensorId id = 0; id < graph_.size(); ++id) {
    if (!TakesInt8(id)) continue;
    const PackedLinear& linear = steps_[id].layer.linear;
    const LayerCalibration& layer = calibration.layer(id);
    const auto shared = factors.try_emplace(linear.original, layer.SmoothingFactors()).first;
    Int8Layer prepared(linear, shared->second, kernels_);
    // The zeros around a board could not move with the rest.
    if (!IsConvolution(id)) prepared.Centre(linear, layer, kernels_);
    int8_layers_.emplace(id, std::move(prepared));
    const double noise = layer.Int8Noise() * (IsConvolution(id) ? kWinogradNoise : 1);
    candidates.push_back({id, MultiplyAdds(id), noise});
  }
  return candidates;
}

void Program::DeriveLayer(TensorId id, float* weights) const {
  const PackedLinear& linear = steps_[id].layer.linear;
  const Arithmetic& arithmetic = *linear.arithmetic;
  const size_t panel = arithmetic.panel_size(linear.in_blocks);
  const size_t matrix = linear.out_blocks * panel;
  const size_t plain_panel = kernels_.arithmetic(Precision::kFp32).panel_size(linear.in_blocks);
  std::vector<float> transformed;
  for (size_t block = 0; block < linear.out_blocks; ++block, weights += panel) {
    if (!IsConvolution(id)) {
      arithmetic.encode_panel(linear.original + block * plain_panel, linear.in_blocks,
                              linear.smoothing, weights);
    } else if (IsFp32(linear)) {
      kernels_.transform_filters(linear, block, weights, matrix);
    } else {
      const size_t stride = plain_panel + kernels_.block;  // Not a power of two.
      transformed.resize(kPoints * stride);
      kernels_.transform_filters(linear, block, transformed.data(), stride);
      for (size_t point = 0; point < kPoints; ++point) {
        arithmetic.encode_panel(&transformed[point * stride], linear.in_blocks, linear.smoothing,
                                weights + point * matrix);
      }
    }
  }
}

void Program::FreeUnusedWeights() {
  if (precision_ != Precision::kFp32) original_weights_ = {};
}

bool Program::IsMostlyDense() const {
  double balance = 0;
  for (TensorId id = 0; id < graph_.size(); ++id) {
    balance += IsDenseOverRows(id) ? MultiplyAdds(id) : -MultiplyAdds(id);
  }
  return balance > 0;
}

double Program::Int8Share() const {
  double narrow = 0, all = 1;
  for (TensorId id = 0; id < graph_.size(); ++id) {
    all += MultiplyAdds(id);
    if (TakesInt8(id)) narrow += MultiplyAdds(id);
  }
  return narrow / all;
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

// Among the input planes, the clock would leave no steps for the pieces.
bool Program::IsDenseOverRows(TensorId id) const {
  if (steps_[id].kind != Kind::kDense || graph_.shape(id).rows == 1) return false;
  const TensorId x = graph_.InputOf(id);
  return (graph_.At<op::Join>(x) ? graph_.InputOf(x) : x) != graph::Graph::kInput;
}

bool Program::TakesInt8(TensorId id) const {
  // In a narrower one the transforms take most of the time.
  constexpr int kNarrowestConvolution = 64;
  if (!steps_[id].layer.linear.original) return false;
  if (!IsConvolution(id)) return IsDenseOverRows(id);
  const TensorId x = graph_.InputOf(id);
  return x != graph::Graph::kInput &&
         std::min(graph_.shape(x).channels, graph_.shape(id).channels) >= kNarrowestConvolution;
}

// Those that are done, without the few of the first and last layers.
double Program::MultiplyAdds(TensorId id) const {
  const graph::Shape shape = graph_.shape(id);
  if (steps_[id].kind == Kind::kAttention) return 2.0 * kSquares * shape.size();
  if (steps_[id].kind != Kind::kDense && !IsConvolution(id)) return 0;
  const double rows = IsConvolution(id) ? kTiles * kPoints : shape.rows;
  return rows * shape.channels * graph_.shape(graph_.InputOf(id)).channels;
}

size_t Program::PointStride(size_t positions) const {
  // An odd number of patches spreads the points over all the sets of a cache.
  const size_t patches = widest_convolution_ / kernels_.block * positions;
  return (patches | 1) * kTiles * kernels_.block;
}

size_t Program::Stride(TensorId id, size_t positions) const {
  const size_t rows = graph_.shape(id).rows * positions;
  // A transformer reads a row's blocks side by side, and round strides would make them evict each
  // other. Convolutions allow no gap.
  const size_t gap = has_gaps_ && rows % 8 == 0 ? GapAfter(rows) : 0;
  return (rows + gap) * kernels_.block;
}

}  // namespace salvo::cpu
