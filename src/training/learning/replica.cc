#include "training/learning/replica.h"

#include "base/status_macros.h"

namespace salvo {

Replica::Replica(TrainingDevice& device, DeviceArena& arena, const graph::Graph& graph,
                 const graph::ParameterLayout& layout, graph::ProgramOptions options,
                 float* average)
    : device_(device),
      graph_(graph),
      positions_(options.positions),
      parameters_(layout.size()),
      gradients_(arena.Allocate(parameters_)),
      examples_(arena.Allocate(positions_ * sizeof(Example) / sizeof(float))),
      scores_(arena.Allocate(positions_ * formula::Losses::kScores)) {
  for (const graph::Lookup& term : graph.outputs.policy) {
    const float* const places = arena.Upload(std::as_bytes(std::span(term.places)));
    policy_places_.push_back(reinterpret_cast<const int*>(places));
  }
  graph::MemoryPlanner<float*> planner([&](size_t floats) { return arena.Allocate(floats); });
  options.gradients = gradients_;
  options.activations = device.activation_format();
  learning_ = Compile(graph, layout, options, planner);
  evaluating_ = Compile(graph, layout,
                        {.positions = options.positions,
                         .group = options.group,
                         .weights = average,
                         .activations = options.activations},
                        planner);
}

absl::Status Replica::Learn(std::span<const Example> examples, const LossWeights& weights,
                            Scores& scores, absl::FunctionRef<void(size_t stage)> on_finished) {
  SALVO_ASSERT(examples.size() % positions_ == 0);
  device_.Run(graph::OverParameters(graph::formula::Clear{}, parameters_, gradients_));
  for (; !examples.empty(); examples = examples.subspan(positions_)) {
    Forward(learning_, examples.first(positions_), weights);
    for (size_t stage = 0; stage < learning_.backward.size(); ++stage) {
      for (const graph::Instruction& next : learning_.backward[stage].instructions) {
        device_.Run(next);
      }
      if (std::ssize(examples) == positions_) on_finished(stage);
    }
    RETURN_IF_ERROR(AddScores(positions_, scores));
  }
  return absl::OkStatus();
}

absl::Status Replica::Evaluate(std::span<const Example> examples, Scores& scores) {
  while (!examples.empty()) {
    const size_t count = std::min<size_t>(examples.size(), positions_);
    std::vector<Example> padded(positions_, examples[0]);
    std::ranges::copy(examples.first(count), padded.begin());
    Forward(evaluating_, padded, {});
    RETURN_IF_ERROR(AddScores(count, scores));
    examples = examples.subspan(count);
  }
  return absl::OkStatus();
}

void Replica::Forward(const graph::Program& program, std::span<const Example> examples,
                      const LossWeights& weights) {
  const auto* const uploaded = reinterpret_cast<const Example*>(examples_);
  const auto output = [&](graph::TensorId id, const int* places = nullptr) {
    const auto [values, gradients] = program.outputs.at(id);
    return formula::Losses::Output{values, gradients, size_t{1} * graph_.shape(id).size(), places};
  };
  const graph::Outputs& outputs = graph_.outputs;
  formula::Losses losses{scores_, uploaded, {}, output(outputs.value), {}, weights};
  if (outputs.moves_left) losses.moves_left = output(*outputs.moves_left);
  for (size_t i = 0; i < outputs.policy.size(); ++i) {
    losses.policy[i] = output(outputs.policy[i].tensor, policy_places_[i]);
  }

  device_.Upload(std::as_bytes(examples), examples_);
  const auto input = graph::Operand::Plain(program.input, graph_.shape(graph::Graph::kInput));
  const auto scores = graph::Operand::Plain(scores_, {1, formula::Losses::kScores});
  device_.Run(formula::ForExamples{formula::ExpandPlanes{uploaded}, {positions_, input}});
  for (const graph::Instruction& next : program.forward) device_.Run(next);
  device_.Run(formula::ForExamples{losses, {positions_, scores}});
}

absl::Status Replica::AddScores(size_t positions, Scores& scores) {
  std::vector<float> each(positions * scores.size());
  RETURN_IF_ERROR(device_.Download(scores_, each));
  for (size_t i = 0; i < each.size(); ++i) scores[i % scores.size()] += each[i];
  return absl::OkStatus();
}

}  // namespace salvo
