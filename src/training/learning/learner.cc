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
  std::unique_ptr<Learner> learner(
      new Learner(std::move(network), file.tensors, options, batch, devices, cluster));
  if (cluster.size() > 1) RETURN_IF_ERROR(learner->device_.Join(cluster, options.narrow_sums));
  RETURN_IF_ERROR(learner->PlanMemory());
  for (const Array array : {kWeights, kAverage, kFirstMoment, kSecondMoment}) {
    learner->Write(array, array <= kAverage ? file.tensors : Parameters());
  }
  return learner;
}

Learner::Learner(Network network, const lczero::Tensors& stored, const LearnerOptions& options,
                 BatchShape batch, const TrainingDevices& devices, Cluster& cluster)
    : network_(std::move(network)),
      layout_(network_.graph, network_.parameters, stored),
      options_(options),
      batch_(batch),
      devices_(devices),
      device_(*devices[0]),
      cluster_(cluster) {
  std::erase_if(network_.parameters,
                [&](const auto& tensor) { return !layout_.IsFrozen(tensor.first); });
}

// From the fastest plan to the smallest.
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
    } else if (std::exchange(recomputes, true) && --threads == 0) {
      return absl::ResourceExhaustedError(
          absl::StrFormat("%s: this network needs at least %d MB, or a smaller --norm-group",
                          status.message(), (arena_->bytes() >> 20) + 1));
    }
  }
}

absl::Status Learner::TryPlan(int threads, int groups_at_once, bool recomputes) {
  size_t limit = static_cast<size_t>(options_.memory_limit_mb) << 20;
  // The system would grant more than it has, and kill the process later.
  if (limit == 0)
    limit = device_.uses_host_memory() ? AvailableMemoryBytes() / 4 * 3 / cluster_.local_size()
                                       : SIZE_MAX;
  replicas_.clear();
  DeviceArena& arena = arena_.emplace(device_, limit);
  for (const Array array : {kWeights, kAverage, kFirstMoment, kSecondMoment}) {
    const bool needed = array != kSecondMoment || options_.optimizer != Optimizer::kSgd;
    arrays_[array] = needed ? arena.Allocate(layout_.size()) : nullptr;
  }
  const bool muon = options_.optimizer == Optimizer::kMuon;
  const std::vector<float> roles = layout_.Roles(muon);
  roles_ = arena.Upload(std::as_bytes(std::span(roles)));
  squares_ = arena.Allocate(layout_.size() / ParameterLayout::kRow);
  const Replica::Plan plan{groups_at_once * batch_.group,
                           batch_.group,
                           recomputes,
                           options_.losses,
                           arrays_[kWeights],
                           arrays_[kAverage]};
  for (int i = 0; i < threads; ++i)
    replicas_.emplace_back(*devices_[i], arena, network_.graph, layout_, plan);
  arrays_[kGradients] = replicas_[0].gradients();
  if (muon) orthogonalisation_ = Orthogonalisation(layout_, arrays_[kGradients], arena);
  std::vector<Instruction> program = replicas_[0].learning();
  program.insert(program.end(), orthogonalisation_.begin(), orthogonalisation_.end());
  for (int i = 0; i < threads && arena.status().ok(); ++i)
    arena.Charge(devices_[i]->Prepare(program));
  buckets_ = replicas_[0].Buckets();
  description_ = absl::StrFormat(
      "%s, %d x %d positions at once%s, %d MB", device_.description(), threads, plan.positions,
      recomputes ? ", recomputing activations" : "", (arena.bytes() >> 20) + 1);
  return arena.status();
}

absl::StatusOr<Learner::Result> Learner::FindGradients(std::span<const Example> examples,
                                                       float loss_scale) {
  std::vector<Scores> parts(replicas_.size());
  std::vector<std::atomic<size_t>> arrivals(buckets_.size());
  RETURN_IF_ERROR(InParallel(static_cast<int>(replicas_.size()), [&](int i) {
    Replica& replica = replicas_[i];
    // The last to finish a bucket sums it, so buckets are summed one at a time and in order.
    return replica.Learn(PartOf(examples, i, replicas_.size(), batch_.group),
                         loss_scale / static_cast<float>(batch_.positions()), parts[i],
                         [&](size_t bucket) {
                           if (++arrivals[bucket] == replicas_.size())
                             SumBucket(bucket, replica.device());
                         });
  }));
  if (cluster_.size() > 1) device_.FinishSums();
  RunFlat(device_, layout_.size(),
          formula::SumSquares{squares_, arrays_[kGradients], roles_, 1 / loss_scale});
  std::vector<float> squares(layout_.size() / ParameterLayout::kRow);
  RETURN_IF_ERROR(device_.Download(squares_, squares));
  return Result{MeansOf(parts, batch_.positions()),
                std::sqrt(std::accumulate(squares.begin(), squares.end(), 0.0))};
}

void Learner::SumBucket(size_t bucket, TrainingDevice& worker) {
  const std::span<float> sums = buckets_[bucket];
  for (size_t i = 1; i < replicas_.size(); ++i) {
    const float* const part = replicas_[i].gradients() + (sums.data() - arrays_[kGradients]);
    RunFlat(worker, sums.size(), formula::Mix{sums.data(), part, 1, sums.data()});
  }
  if (cluster_.size() > 1) device_.StartSum(sums);
}

void Learner::Update(const Result& result, float loss_scale, int64_t step, float learning_rate) {
  const double limit = options_.max_gradient_norm;
  const double clip = limit > 0 && result.gradient_norm > limit ? limit / result.gradient_norm : 1;
  const float usual_decay = options_.optimizer == Optimizer::kSgd ? 0.001f : 0.03f;
  const auto steps = static_cast<float>(step);
  const auto gradient_scale = static_cast<float>(clip / loss_scale);
  if (!orthogonalisation_.empty()) {
    RunFlat(device_, layout_.size(),
            formula::GatherMomentum{arrays_[kGradients], arrays_[kFirstMoment], roles_,
                                    gradient_scale, options_.momentum});
    for (const Instruction& next : orthogonalisation_) device_.Run(next);
  }
  RunFlat(
      device_, layout_.size(),
      formula::Update{.weights = arrays_[kWeights],
                      .average = arrays_[kAverage],
                      .first = arrays_[kFirstMoment],
                      .second = arrays_[kSecondMoment],
                      .gradients = arrays_[kGradients],
                      .roles = roles_,
                      .gradient_scale = gradient_scale,
                      .rate = learning_rate,
                      .decay = options_.weight_decay >= 0 ? options_.weight_decay : usual_decay,
                      .momentum = options_.momentum,
                      .first_scale = 1 / (1 - std::pow(options_.momentum, steps)),
                      .second_scale = 1 / (1 - std::pow(formula::Update::kSecondMomentum, steps)),
                      .groups = static_cast<float>(batch_.groups),
                      // Both forget the start quickly.
                      .statistics_rate = std::max(0.05f, 1 / steps),
                      .average_rate = std::max(1 - options_.averaging, 10 / (9 + steps))});
}

absl::StatusOr<Scores> Learner::Evaluate(std::span<const Example> examples) {
  const std::span<const Example> own = PartOf(examples, cluster_.rank(), cluster_.size());
  std::vector<Scores> parts(replicas_.size());
  RETURN_IF_ERROR(InParallel(static_cast<int>(replicas_.size()), [&](int i) {
    return replicas_[i].Evaluate(PartOf(own, i, replicas_.size()), parts[i]);
  }));
  return MeansOf(parts, examples.size());
}

absl::Status Learner::Read(Array array, Parameters& tensors) {
  if (!arrays_[array]) return absl::OkStatus();
  std::vector<float> values(layout_.size());
  RETURN_IF_ERROR(device_.Download(arrays_[array], values));
  layout_.Unflatten(values, tensors);
  return absl::OkStatus();
}

void Learner::Write(Array array, const Parameters& tensors) {
  if (!arrays_[array]) return;
  std::vector<float> values(layout_.size());
  layout_.Flatten(tensors, values);
  if (array <= kAverage) layout_.Flatten(network_.parameters, values);
  device_.Upload(std::as_bytes(std::span(values)), arrays_[array]);
}

void Learner::RunFlat(TrainingDevice& device, size_t size,
                      const instruction::Formula& formula) const {
  device.Run(instruction::ForRows{static_cast<int>(size / ParameterLayout::kRow),
                                  ParameterLayout::kRow, formula});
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
