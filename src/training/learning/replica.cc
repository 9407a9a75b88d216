#include "training/learning/replica.h"

#include <algorithm>

#include "base/status_macros.h"
#include "training/gradients.h"

namespace salvo {

class Replica::Compiler {
 public:
  Compiler(Replica& replica, DeviceArena& arena, const Graph& graph, const ParameterLayout& layout,
           const Plan& plan)
      : replica_(replica), graph_(graph), layout_(layout), plan_(plan), builder_(arena, layout) {
    std::vector<int> places;
    for (const auto [row, channel] : graph.outputs.policy_places) {
      places.push_back(row * graph.shape(graph.outputs.policy).channels + channel);
    }
    places_ = reinterpret_cast<const int*>(arena.Upload(std::as_bytes(std::span(places))));
  }

  std::vector<Instruction> Learning() {
    builder_.Begin({plan_.positions, plan_.group, plan_.weights, replica_.gradients_});
    const std::vector<TensorId> starts =
        plan_.recomputes ? BlockStarts() : std::vector<TensorId>{0};
    std::vector<Buffer> block_inputs(starts.size());
    for (size_t i = 1; i < starts.size(); ++i) {
      Forward(starts[i - 1], starts[i], /*keeps=*/false);
      block_inputs[i] = values_[starts[i] - 1];
    }
    Forward(starts.back(), graph_.size(), /*keeps=*/true);
    Score();
    Back(starts.back(), graph_.size());
    for (size_t i = starts.size() - 1; i-- > 0;) {
      block_inputs.pop_back();
      if (i > 0) values_[starts[i] - 1] = block_inputs[i];
      Forward(starts[i], starts[i + 1], /*keeps=*/true);
      values_[starts[i + 1] - 1] = nullptr;
      Back(starts[i], starts[i + 1]);
    }
    return builder_.End();
  }

  std::vector<Instruction> Evaluating() {
    builder_.Begin({plan_.positions, plan_.group, plan_.average, nullptr});
    Forward(0, graph_.size(), /*keeps=*/false);
    Score();
    return builder_.End();
  }

 private:
  const Example* examples() const { return reinterpret_cast<const Example*>(replica_.examples_); }
  Buffer NewLike(TensorId id) {
    return builder_.New(static_cast<size_t>(plan_.positions) * graph_.shape(id).size());
  }

  // A block starts where the graph forks from one tensor, and needs nothing from before that.
  std::vector<TensorId> BlockStarts() const {
    std::vector<TensorId> starts{0};
    TensorId needed_until = 0;
    for (TensorId id = 0; id < graph_.size(); ++id) {
      if (needed_until <= id && readers_[id].size() > 1) starts.push_back(id + 1);
      if (!readers_[id].empty()) needed_until = std::max(needed_until, readers_[id].back());
    }
    return starts;
  }

  void Forward(TensorId first, TensorId end, bool keeps) {
    for (TensorId id = first; id < end; ++id) {
      const std::vector<TensorId>& sources = graph_.nodes[id].inputs;
      std::vector<Buffer> inputs(sources.size());
      for (size_t i = 0; i < sources.size(); ++i) inputs[i] = values_[sources[i]];
      for (const TensorId source : sources) {
        if (readers_[source].back() == id) values_[source] = nullptr;
      }
      Computed computed = Compute(builder_, graph_, id, inputs,
                                  !sources.empty() && learns_[sources[0]], examples());
      values_[id] = std::move(computed.result);
      if (keeps && learns_[id]) steps_back_[id] = std::move(computed.backward);
    }
  }

  void Score() {
    const Outputs& outputs = graph_.outputs;
    const auto head = [&](std::optional<TensorId> id, float weight) -> formula::Losses::Head {
      if (!id) return {};
      gradients_[*id] = NewLike(*id);
      return {values_[*id].get(), gradients_[*id].get(), graph_.shape(*id).size(), weight};
    };
    const formula::Losses losses{replica_.scores_,
                                 examples(),
                                 places_,
                                 replica_.scale_,
                                 head(outputs.policy, plan_.losses.policy),
                                 head(outputs.value, plan_.losses.value),
                                 head(outputs.moves_left, plan_.losses.moves_left)};
    builder_.Emit(plan_.positions, losses.policy.size, formula::Clear{losses.policy.gradient});
    builder_.Emit(plan_.positions, kMaxMoves, losses);
    std::ranges::fill(values_, nullptr);
  }

  void Back(TensorId first, TensorId end) {
    for (TensorId id = end - 1; id >= first; --id) {
      if (learns_[id]) {
        std::vector<Buffer> parts = steps_back_[id](std::exchange(gradients_[id], nullptr));
        steps_back_[id] = nullptr;
        const std::vector<TensorId>& sources = graph_.nodes[id].inputs;
        for (size_t i = 0; i < sources.size(); ++i) {
          if (learns_[sources[i]]) AddGradient(sources[i], std::exchange(parts[i], nullptr));
        }
      }
      NoteProgress(id);
    }
  }

  void AddGradient(TensorId id, const Buffer& part) {
    Buffer& total = gradients_[id];
    const Buffer sum =
        !total || part.use_count() == 1 ? part : (total.use_count() == 1 ? total : NewLike(id));
    if (total)
      builder_.Emit(plan_.positions, graph_.shape(id).size(),
                    formula::Mix{sum.get(), part.get(), 1, total.get()});
    total = sum;
  }

  // Smaller buckets would cost more in latency than they gain by starting early.
  void NoteProgress(TensorId id) {
    constexpr size_t kSmallestBucket = 1 << 18;
    constexpr size_t kRow = ParameterLayout::kRow;
    std::vector<Milestone>& milestones = replica_.milestones_;
    const size_t offset = (layout_.StartOf(id) + kRow - 1) / kRow * kRow;
    const size_t end = milestones.empty() ? layout_.size() : milestones.back().offset;
    if (id == 0 || (offset > 0 && end - offset >= kSmallestBucket))
      milestones.push_back({builder_.length(), offset});
  }

  Replica& replica_;
  const Graph& graph_;
  const ParameterLayout& layout_;
  const Plan& plan_;
  ProgramBuilder builder_;  // Outlives the buffers below.
  const int* places_;
  const std::vector<std::vector<TensorId>> readers_ = graph_.Readers();
  const std::vector<bool> learns_ = LearningNodes(graph_);
  std::vector<Buffer> values_{graph_.nodes.size()};
  std::vector<Buffer> gradients_{graph_.nodes.size()};
  std::vector<Backward> steps_back_{graph_.nodes.size()};
};

Replica::Replica(TrainingDevice& device, DeviceArena& arena, const Graph& graph,
                 const ParameterLayout& layout, const Plan& plan)
    : device_(device),
      positions_(plan.positions),
      parameters_(layout.size()),
      gradients_(arena.Allocate(parameters_)),
      examples_(arena.Allocate(positions_ * sizeof(Example) / sizeof(float))),
      scores_(arena.Allocate(positions_ * formula::Losses::kScores)),
      scale_(arena.Allocate(1)) {
  Compiler compiler(*this, arena, graph, layout, plan);
  learning_ = compiler.Learning();
  evaluating_ = compiler.Evaluating();
}

std::vector<std::span<float>> Replica::Buckets() const {
  std::vector<std::span<float>> buckets;
  size_t end = parameters_;
  for (const Milestone& milestone : milestones_) {
    buckets.emplace_back(gradients_ + milestone.offset, end - milestone.offset);
    end = milestone.offset;
  }
  return buckets;
}

absl::Status Replica::Learn(std::span<const Example> examples, float scale, Scores& scores,
                            absl::FunctionRef<void(size_t bucket)> on_finished) {
  constexpr int kRow = ParameterLayout::kRow;
  device_.Upload(std::as_bytes(std::span(&scale, 1)), scale_);
  device_.Run(
      instruction::ForRows{static_cast<int>(parameters_ / kRow), kRow, formula::Clear{gradients_}});
  for (; !examples.empty(); examples = examples.subspan(positions_)) {
    Upload(examples.first(positions_));
    size_t done = 0;
    for (size_t bucket = 0; bucket < milestones_.size(); ++bucket) {
      while (done < milestones_[bucket].instructions) device_.Run(learning_[done++]);
      if (examples.size() == positions_) on_finished(bucket);
    }
    RETURN_IF_ERROR(AddScores(positions_, scores));
  }
  return absl::OkStatus();
}

absl::Status Replica::Evaluate(std::span<const Example> examples, Scores& scores) {
  constexpr float kNoScale = 0;
  device_.Upload(std::as_bytes(std::span(&kNoScale, 1)), scale_);
  while (!examples.empty()) {
    const size_t count = std::min(examples.size(), positions_);
    std::vector<Example> padded(positions_, examples[0]);
    std::ranges::copy(examples.first(count), padded.begin());
    Upload(padded);
    for (const Instruction& next : evaluating_) device_.Run(next);
    RETURN_IF_ERROR(AddScores(count, scores));
    examples = examples.subspan(count);
  }
  return absl::OkStatus();
}

void Replica::Upload(std::span<const Example> examples) {
  device_.Upload(std::as_bytes(examples), examples_);
}

absl::Status Replica::AddScores(size_t positions, Scores& scores) {
  std::vector<float> each(positions * scores.size());
  RETURN_IF_ERROR(device_.Download(scores_, each));
  for (size_t i = 0; i < each.size(); ++i) scores[i % scores.size()] += each[i];
  return absl::OkStatus();
}

}  // namespace salvo
