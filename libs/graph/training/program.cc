#include "graph/training/program.h"

#include "graph/training/program_writer.h"

namespace graph {
namespace {

// Walks the graph forward, then backward, and has gradients.cc write each node's instructions.
class Compiler {
 public:
  Compiler(const Graph& graph, const ParameterLayout& layout, const ProgramOptions& options,
           MemoryPlanner<float*>& planner)
      : graph_(graph), layout_(layout), options_(options), writer_(options, planner) {}

  Program Run() && {
    PlaceInputAndParameters();
    // Without recomputing, the whole graph is one block.
    const std::vector<TensorId> starts = options_.recomputes ? BlockStarts() : std::vector{0};
    Buffers block_inputs(starts.size());
    for (size_t i = 1; i < starts.size(); ++i) {
      Forward(starts[i - 1], starts[i], /*for_backward=*/false);
      block_inputs[i] = values_[starts[i] - 1];
    }
    Forward(starts.back(), graph_.size(), /*for_backward=*/writer_.trains());
    NoteOutputs();
    if (!writer_.trains()) return std::move(program_);

    Backward(starts.back(), graph_.size());
    for (size_t i = starts.size() - 1; i-- > 0;) {
      block_inputs.pop_back();
      if (i > 0) values_[starts[i] - 1] = block_inputs[i];
      Forward(starts[i], starts[i + 1], /*for_backward=*/true);
      values_[starts[i + 1] - 1] = {};
      Backward(starts[i], starts[i + 1]);
    }
    return std::move(program_);
  }

 private:
  // The input and the parameters are there throughout.
  bool IsComputed(TensorId id) const { return !graph_.nodes[id].inputs.empty(); }

  void PlaceInputAndParameters() {
    values_[Graph::kInput] = writer_.New(graph_.shape(Graph::kInput), writer_.positions());
    program_.input = values_[Graph::kInput].data;
    for (TensorId id = 0; id < graph_.size(); ++id) {
      for (const TensorId input : graph_.nodes[id].inputs)
        learns_[id] = learns_[id] || learns_[input];
      const auto* parameter = graph_.At<op::Parameter>(id);
      if (!parameter) continue;
      learns_[id] = parameter->is_learnt();
      values_[id] = {nullptr, options_.weights + layout_.StartOf(id), 1, graph_.shape(id)};
      if (writer_.trains()) values_[id].gradient = options_.gradients + layout_.StartOf(id);
    }
  }

  // A block starts where the graph forks from one tensor, and needs nothing from before that.
  std::vector<TensorId> BlockStarts() const {
    std::vector<TensorId> starts{0};
    TensorId needed_until = 0;
    for (TensorId id = 0; id < graph_.size(); ++id) {
      if (!IsComputed(id)) continue;
      if (needed_until <= id && readers_[id].size() > 1) starts.push_back(id + 1);
      needed_until = std::max(needed_until, readers_[id].back());
    }
    return starts;
  }

  void Forward(TensorId first, TensorId end, bool for_backward) {
    for (TensorId id = first; id < end; ++id) {
      if (!IsComputed(id)) continue;
      const Node& node = graph_.nodes[id];
      Site site{&writer_, node.shape, {}, {}};
      Buffers inputs;
      for (const TensorId input : node.inputs) {
        inputs.push_back(values_[input]);
        site.input_shapes.push_back(graph_.shape(input));
        site.wants_gradient.push_back(learns_[input]);
      }
      for (const TensorId input : node.inputs) {
        if (IsComputed(input) && readers_[input].back() == id) values_[input] = {};
      }
      Lowered lowered = Lower(node.operation, site, inputs);
      SALVO_ASSERT(lowered.result.shape == node.shape);
      values_[id] = std::move(lowered.result);
      if (for_backward && learns_[id]) backward_[id] = std::move(lowered.backward);
    }
  }

  void NoteOutputs() {
    for (TensorId id = 0; id < graph_.size(); ++id) {
      if (readers_[id].empty() || readers_[id].back() < graph_.size()) continue;
      const auto floats = [&] { return writer_.New(graph_.shape(id), writer_.positions()); };
      if (values_[id].format != NumberFormat::kFp32)
        values_[id] = writer_.Apply(op::Scale{1}, floats(), {values_[id]});
      gradients_[id] = writer_.Apply(formula::Clear{}, floats(), {});
      program_.outputs[id] = {values_[id].data, gradients_[id].data};
    }
    for (const auto& [id, output] : program_.outputs) {
      if (IsComputed(id)) values_[id] = {};
    }
    program_.forward = writer_.TakeInstructions();
  }

  void Backward(TensorId first, TensorId end) {
    for (TensorId id = end - 1; id >= first; --id) {
      if (backward_[id]) {
        Buffers parts = backward_[id](std::exchange(gradients_[id], {}));
        backward_[id] = nullptr;
        const std::vector<TensorId>& inputs = graph_.nodes[id].inputs;
        for (size_t i = 0; i < inputs.size(); ++i) {
          const Buffer part = std::exchange(parts[i], {});
          if (part.data && learns_[inputs[i]]) AddGradient(inputs[i], part);
        }
      }
      MaybeEndStage(id);
    }
  }

  // An input that has served several rows or positions gets the sum of their gradients.
  void AddGradient(TensorId id, const Buffer& part) {
    const Shape shape = graph_.shape(id);
    const int groups = writer_.groups();
    if (graph_.At<op::Parameter>(id)) {
      // In two stages where there are many rows, so that a GPU has enough to do at once.
      if (groups > 1 && part.rows() > groups * shape.rows) {
        return AddGradient(id, writer_.Sum(shape, groups, part).first);
      }
      return writer_.Emit(instruction::SumColumns{1, part.rows() / shape.rows, shape.size(),
                                                  values_[id].gradient, part.data, nullptr, nullptr,
                                                  /*accumulates=*/true, part.format});
    }
    if (part.shape != shape) return AddGradient(id, writer_.Sum(shape, part.count, part).first);
    Buffer& total = gradients_[id];
    if (!total.data) {
      total = part;
    } else {
      const Buffer sum = part.lease.use_count() == 1 ? part : writer_.InPlaceOf(total);
      total = writer_.Apply(op::Add{}, sum, {part, total});
    }
  }

  void MaybeEndStage(TensorId id) {
    // 1 MB of gradients. Smaller stages would cost more in latency than they gain by starting
    // early.
    constexpr size_t kSmallestStage = 1 << 18;
    const size_t offset = ParameterLayout::WholeRows(layout_.StartOf(id));
    const size_t end = program_.backward.empty() ? layout_.size() : program_.backward.back().offset;
    if (id == 0 || (offset > 0 && end - offset >= kSmallestStage)) {
      program_.backward.push_back({writer_.TakeInstructions(), offset});
    }
  }

  const Graph& graph_;
  const ParameterLayout& layout_;
  const ProgramOptions& options_;
  ProgramWriter writer_;
  Program program_;
  const std::vector<std::vector<TensorId>> readers_ = graph_.Readers();
  // The rest are by node. A node learns if it depends on a parameter that is learnt.
  std::vector<bool> learns_ = std::vector<bool>(graph_.size());
  Buffers values_{graph_.nodes.size()};
  Buffers gradients_{graph_.nodes.size()};
  std::vector<decltype(Lowered::backward)> backward_{graph_.nodes.size()};
};

}  // namespace

Program Compile(const Graph& graph, const ParameterLayout& layout, const ProgramOptions& options,
                MemoryPlanner<float*>& planner) {
  SALVO_ASSERT(options.positions % options.group == 0);
  return Compiler(graph, layout, options, planner).Run();
}

}  // namespace graph
