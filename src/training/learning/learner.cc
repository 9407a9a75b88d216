#include "training/learning/learner.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>

#include "absl/strings/str_format.h"
#include "base/parallel.h"
#include "base/status_macros.h"
#include "system/machine.h"
#include "training/learning/orthogonalisation.h"

namespace salvo {
namespace {

// Part `index` of `parts` nearly equal ones, in whole units.
std::span<const Example> PartOf(std::span<const Example> examples, size_t index, size_t parts,
                                size_t unit = 1) {
  const size_t units = examples.size() / unit;
  const size_t first = units * index / parts;
  return examples.subspan(first * unit, (units * (index + 1) / parts - first) * unit);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Learner>> Learner::Create(const lczero::NetworkFile& file,
                                                         const LearnerOptions& options,
                                                         BatchShape batch,
                                                         const TrainingDevices& devices,
                                                         Cluster& cluster) {
  ASSIGN_OR_RETURN(Network network, BuildNetwork(file));
  return Create(std::move(network), options, batch, devices, cluster);
}

absl::StatusOr<std::unique_ptr<Learner>> Learner::Create(Network network,
                                                         const LearnerOptions& options,
                                                         BatchShape batch,
                                                         const TrainingDevices& devices,
                                                         Cluster& cluster) {
  const graph::Parameters weights = network.graph.TakeParameters();
  std::unique_ptr<Learner> learner(
      new Learner(std::move(network), options, batch, devices, cluster));
  if (cluster.size() > 1) RETURN_IF_ERROR(learner->device_.Join(cluster, options.narrow_sums));
  RETURN_IF_ERROR(learner->PlanMemory());
  for (const Array array : {kWeights, kAverage}) learner->Write(array, weights);
  for (const Array array : {kFirstMoment, kSecondMoment}) learner->Write(array, {});
  return learner;
}

Learner::Learner(Network network, const LearnerOptions& options, BatchShape batch,
                 const TrainingDevices& devices, Cluster& cluster)
    : network_(std::move(network)),
      layout_(network_.graph),
      options_(options),
      batch_(batch),
      devices_(devices),
      device_(*devices[0]),
      cluster_(cluster) {}

// Tries plans from the fastest to the smallest: fewer groups at once, then recomputing, then fewer
// threads.
absl::Status Learner::PlanMemory() {
  int threads = std::min(static_cast<int>(devices_.size()), batch_.own_groups);
  int at_once =
      threads > 1 ? 1 : std::clamp(device_.best_batch() / batch_.group, 1, batch_.own_groups);
  for (bool recomputes = false;;) {
    while (batch_.own_groups % at_once != 0) --at_once;
    absl::Status status = TryPlan(threads, at_once, recomputes);
    if (!absl::IsResourceExhausted(status)) return status;
    if (at_once > 1) {
      --at_once;
    } else if (!recomputes) {
      recomputes = true;
    } else if (--threads == 0) {
      return absl::ResourceExhaustedError(
          absl::StrFormat("%s: this network needs at least %d MB, or a smaller --norm-group",
                          status.message(), (arena_->bytes() >> 20) + 1));
    }
  }
}

absl::Status Learner::TryPlan(int threads, int groups_at_once, bool recomputes) {
  size_t limit = static_cast<size_t>(options_.memory_limit_mb) << 20;
  // The system would grant more than it has, and kill the process later. A quarter is left for the
  // training data and everything else.
  if (limit == 0)
    limit = device_.uses_host_memory() ? AvailableMemoryBytes() / 4 * 3 / cluster_.local_size()
                                       : SIZE_MAX;
  replicas_.clear();
  DeviceArena& arena = arena_.emplace(device_, limit);
  for (const Array array : {kWeights, kAverage, kFirstMoment, kSecondMoment}) {
    const bool needed = array != kSecondMoment || options_.optimizer != Optimizer::kSgd;
    arrays_[array] = needed ? arena.Allocate(layout_.size()) : nullptr;
  }
  const std::vector<float> roles = Roles();
  roles_ = arena.Upload(std::as_bytes(std::span(roles)));
  squares_ = arena.Allocate(layout_.size() / graph::ParameterLayout::kRow);
  const graph::ProgramOptions plan{.positions = groups_at_once * batch_.group,
                                   .group = batch_.group,
                                   .weights = arrays_[kWeights],
                                   .recomputes = recomputes};
  for (int i = 0; i < threads; ++i) {
    replicas_.emplace_back(*devices_[i], arena, network_.graph, layout_, plan, arrays_[kAverage]);
  }
  arrays_[kGradients] = replicas_[0].gradients();
  if (options_.optimizer == Optimizer::kMuon) {
    orthogonalisation_ = Orthogonalisation(layout_, arrays_[kGradients], arena);
  }
  std::vector<graph::Instruction> all = orthogonalisation_;
  std::ranges::copy(replicas_[0].learning().forward, std::back_inserter(all));
  for (const graph::Program::Stage& stage : replicas_[0].learning().backward) {
    std::ranges::copy(stage.instructions, std::back_inserter(all));
  }
  for (int i = 0; i < threads && arena.status().ok(); ++i) arena.Charge(devices_[i]->Prepare(all));
  description_ = absl::StrFormat(
      "%s, %d x %d positions at once%s, %d MB", device_.description(), threads, plan.positions,
      recomputes ? ", recomputing activations" : "", (arena.bytes() >> 20) + 1);
  return arena.status();
}

std::vector<float> Learner::Roles() const {
  std::vector<float> roles(layout_.size(), graph::formula::kUndecayed);
  for (const graph::ParameterLayout::Entry& entry : layout_.entries()) {
    float role = graph::formula::kUndecayed;
    if (entry.role == graph::Role::kStatistic) role = graph::formula::kStatistic;
    if (entry.role == graph::Role::kWeights) role = graph::formula::kDecayed;
    if (options_.optimizer == Optimizer::kMuon && IsOrthogonalised(entry)) {
      role = graph::formula::kOrthogonalised;
    }
    std::fill_n(&roles[entry.offset], entry.dimensions.size(), role);
  }
  return roles;
}

absl::StatusOr<Learner::Result> Learner::FindGradients(std::span<const Example> examples,
                                                       float loss_scale) {
  SALVO_ASSERT(std::ssize(examples) == batch_.own_positions());
  const float scale = loss_scale / static_cast<float>(batch_.positions());
  const LossWeights weights{scale * options_.losses.policy, scale * options_.losses.value,
                            scale * options_.losses.moves_left};
  std::vector<Scores> parts(replicas_.size());
  std::vector<std::atomic<size_t>> arrivals(replicas_[0].learning().backward.size());
  RETURN_IF_ERROR(InParallel(static_cast<int>(replicas_.size()), [&](int i) {
    Replica& replica = replicas_[i];
    // The last to finish a stage sums it, so stages are summed one at a time and in order.
    const auto on_finished = [&](size_t stage) {
      if (++arrivals[stage] == replicas_.size()) SumStage(stage, replica.device());
    };
    const std::span<const Example> own = PartOf(examples, i, replicas_.size(), batch_.group);
    return replica.Learn(own, weights, parts[i], on_finished);
  }));
  if (cluster_.size() > 1) device_.FinishSums();
  device_.Run(graph::OverParameters(graph::formula::SumSquares{squares_, 1 / loss_scale},
                                    layout_.size(), nullptr, arrays_[kGradients], roles_));
  std::vector<float> squares(layout_.size() / graph::ParameterLayout::kRow);
  RETURN_IF_ERROR(device_.Download(squares_, squares));
  return Result{MeansOf(parts, batch_.positions()),
                std::sqrt(std::accumulate(squares.begin(), squares.end(), 0.0))};
}

// Adds the other replicas' gradients to the first's, and starts the sum over the ranks.
void Learner::SumStage(size_t stage, TrainingDevice& worker) {
  const std::vector<graph::Program::Stage>& stages = replicas_[0].learning().backward;
  const size_t offset = stages[stage].offset;
  const size_t size = (stage == 0 ? layout_.size() : stages[stage - 1].offset) - offset;
  float* const sums = arrays_[kGradients] + offset;
  for (size_t i = 1; i < replicas_.size(); ++i) {
    float* const part = replicas_[i].gradients() + offset;
    worker.Run(graph::OverParameters(graph::op::Add{}, size, sums, part, sums));
  }
  if (cluster_.size() > 1) device_.StartSum({sums, size});
}

void Learner::Update(const Result& result, float loss_scale, int64_t step, float learning_rate) {
  // SGD's usual rate is far higher, so it takes a lower decay to shrink the weights about as fast.
  const float usual_decay = options_.optimizer == Optimizer::kSgd ? 0.001f : 0.03f;
  // The running statistics follow the last twenty batches or so. Both they and the averaged weights
  // move faster at first, so as to forget the start.
  constexpr float kStatisticsRate = 0.05f;
  const auto steps = static_cast<float>(step);
  const double limit = options_.max_gradient_norm;
  const double clip = limit > 0 && result.gradient_norm > limit ? limit / result.gradient_norm : 1;
  const graph::formula::Update update{
      .weights = arrays_[kWeights],
      .average = arrays_[kAverage],
      .first = arrays_[kFirstMoment],
      .second = arrays_[kSecondMoment],
      .gradients = arrays_[kGradients],
      .roles = roles_,
      .gradient_scale = static_cast<float>(clip / loss_scale),
      .rate = learning_rate,
      .decay = options_.weight_decay >= 0 ? options_.weight_decay : usual_decay,
      .momentum = options_.momentum,
      .first_scale = 1 / (1 - std::pow(options_.momentum, steps)),
      .second_scale = 1 / (1 - std::pow(graph::formula::Update::kSecondMomentum, steps)),
      .groups = static_cast<float>(batch_.groups),
      .statistics_rate = std::max(kStatisticsRate, 1 / steps),
      .average_rate = std::max(1 - options_.averaging, 10 / (9 + steps))};
  if (!orthogonalisation_.empty()) {
    const graph::formula::GatherMomentum gather{update.first, update.gradient_scale,
                                                update.momentum};
    float* const gradients = arrays_[kGradients];
    device_.Run(graph::OverParameters(gather, layout_.size(), gradients, gradients, roles_));
    for (const graph::Instruction& next : orthogonalisation_) device_.Run(next);
  }
  device_.Run(graph::OverParameters(update, layout_.size()));
}

absl::StatusOr<Scores> Learner::Evaluate(std::span<const Example> examples) {
  const std::span<const Example> own = PartOf(examples, cluster_.rank(), cluster_.size());
  std::vector<Scores> parts(replicas_.size());
  RETURN_IF_ERROR(InParallel(static_cast<int>(replicas_.size()), [&](int i) {
    return replicas_[i].Evaluate(PartOf(own, i, replicas_.size()), parts[i]);
  }));
  return MeansOf(parts, examples.size());
}

absl::Status Learner::Read(Array array, graph::Parameters& tensors) {
  if (!arrays_[array]) return absl::OkStatus();
  std::vector<float> values(layout_.size());
  RETURN_IF_ERROR(device_.Download(arrays_[array], values));
  layout_.Unflatten(values, tensors);
  return absl::OkStatus();
}

void Learner::Write(Array array, const graph::Parameters& tensors) {
  if (!arrays_[array]) return;
  std::vector<float> values = layout_.Flatten(tensors);
  if (array == kWeights || array == kAverage) layout_.AddFixedValues(values);
  device_.Upload(std::as_bytes(std::span(values)), arrays_[array]);
}

Scores Learner::MeansOf(const std::vector<Scores>& parts, size_t positions) {
  Scores means{};
  for (const Scores& part : parts) {
    for (size_t i = 0; i < means.size(); ++i) means[i] += part[i] / static_cast<double>(positions);
  }
  cluster_.Sum(means);
  return means;
}

}  // namespace salvo
