// Runs a Program's steps over a few positions.
#include <algorithm>
#include <bit>

#include "backends/cpu/program.h"
#include "base/status_macros.h"
#include "base/stopwatch.h"

namespace salvo::cpu {

class Program::Pass {
 public:
  Pass(const Program& program, std::span<const Query> queries, const Pages& workspace, bool compact,
       const LayerObserver* observer = nullptr)
      : program_(program),
        queries_(queries),
        workspace_(workspace.as<float>()),
        compact_(compact),
        observer_(observer) {}

  void Run(std::span<Answer> answers, ThreadTeam& team, const std::stop_token& stop) {
    SALVO_ASSERT(std::ssize(queries_) <= program_.pass_size_ && answers.size() == queries_.size());
    int layers = 0;
    for (TensorId id = 0; id < graph_.size(); ++id) {
      if (stop.stop_requested()) return;
      if (observer_ && graph_.At<graph::op::Layer>(id)) ShowInputs(id, layers++);
      threads_ = {workspace_, &team, team.size()};
      RunStep(id, program_.steps_[id]);
    }
    for (size_t position = 0; position < answers.size(); ++position) {
      ReadAnswer(position, answers[position]);
    }
  }

 private:
  BlockedRows View(TensorId id, size_t position = 0) const {
    const graph::Shape shape = graph_.shape(id);
    return {workspace_ + program_.steps_[id].offset + position * shape.rows * block_,
            program_.Stride(id, queries_.size()), shape};
  }

  float& At(const BlockedRows& tensor, size_t row, size_t channel) const {
    const size_t block = channel >> std::countr_zero(block_);
    return tensor.data[block * tensor.stride + row * block_ + (channel & (block_ - 1))];
  }

  void ShowInputs(TensorId id, int layer) const {
    if (program_.steps_[id].kind == Kind::kPlaneConvolution) return;
    const std::vector<TensorId>& inputs = graph_.nodes[id].inputs;
    for (size_t position = 0; position < queries_.size(); ++position) {
      std::array<std::vector<float>, 2> plain;
      for (size_t i = 0; i < inputs.size(); ++i) {
        const size_t size = graph_.shape(inputs[i]).size();
        plain[i].resize(size + block_);
        kernels_.to_plain(View(inputs[i], position), plain[i].data());
        plain[i].resize(size);
      }
      (*observer_)(layer, plain[0], plain[1]);
    }
  }

  void RunStep(TensorId id, const Step& step) const {
    switch (step.kind) {
      case Kind::kNothing:
      case Kind::kOnDemand:
        return;
      case Kind::kPlanes:
        return ExpandPlanes(View(id));
      case Kind::kPlaneConvolution:
        return kernels_.convolve_input(step.layer, queries_, View(id).data, threads_);
      case Kind::kConvolution:
        return Convolve(id, step.layer, step.chaining);
      case Kind::kDense:
        return kernels_.dense(step.layer, OperandsOf(id), threads_);
      case Kind::kAttention:
        return Attend(id);
      case Kind::kFormula:
        return RunFormula(graph_.nodes[step.formula], id);
    }
  }

  void ExpandPlanes(const BlockedRows& tensor) const {
    std::fill_n(tensor.data, kernels_.Padded(kInputPlanes) / block_ * tensor.stride, 0.0f);
    for (size_t position = 0; position < queries_.size(); ++position) {
      const Planes& planes = queries_[position].planes;
      for (int plane = 0; plane < kInputPlanes; ++plane) {
        for (uint64_t squares = planes.masks[plane]; squares != 0; squares &= squares - 1) {
          At(tensor, position * kSquares + std::countr_zero(squares), plane) =
              planes.ValueOf(plane);
        }
      }
    }
  }

  // Empty if the node has only one.
  BlockedRows SecondInput(TensorId id) const {
    return graph_.nodes[id].inputs.size() > 1 ? View(graph_.InputOf(id, 1)) : BlockedRows{};
  }

  Operands OperandsOf(TensorId id) const {
    const BlockedRows output = View(id);
    return {.rows = queries_.size() * output.shape.rows,
            .stride = output.stride,
            .input = View(graph_.InputOf(id)).data,
            .residual = SecondInput(id).data,
            .output = output.data,
            .whole_boards = output.shape.rows == kSquares};
  }

  void Convolve(TensorId id, const PackedLayer& layer, Chaining chaining) const {
    if (observer_) chaining.store_output = true;
    kernels_.convolve(layer, OperandsOf(id), PlaceWinogradBuffers(layer), chaining, threads_);
  }

  WinogradBuffers PlaceWinogradBuffers(const PackedLayer& layer) const {
    float* const excitation = workspace_ + program_.excitation_offset_;
    const size_t tiles = kTiles * block_;
    const size_t stride = program_.PointStride(queries_.size());
    float* const points = workspace_ + program_.points_offset_ + stride;
    float* products = points + kPoints * stride;
    if (compact_) return {points, products, kPoints * tiles, tiles, true, excitation};
    // On one core, each point's product replaces the point before it, which is still cached.
    if (threads_.size == 1) products = points - stride;
    // A narrow product reads an encoded copy of its point, and so may replace that very one.
    if (!program_.IsFp32(layer.linear)) products = points;
    return {points, products, tiles, stride, false, excitation};
  }

  void Attend(TensorId id) const {
    const size_t heads = graph_.At<graph::op::JoinedAttention>(id)->heads;
    const BlockedRows output = View(id), bias = SecondInput(id);
    kernels_.attend({queries_.size(), heads, output.shape.channels / heads / block_,
                     View(graph_.InputOf(id)).data, output.data, output.stride, bias.data,
                     bias.stride, &kernels_.arithmetic(Precision::kFp32)},
                    threads_);
  }

  // A position at a time, on plain copies in the scratch memory, which stay in the cache.
  void RunFormula(const graph::Node& node, TensorId id) const {
    graph::Operands operands{.positions = 1, .result = {}};
    float* free = workspace_;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const graph::Shape shape = graph_.shape(node.inputs[i]);
      const auto* parameter = graph_.At<graph::op::Parameter>(node.inputs[i]);
      float* const data =
          parameter ? parameter->values->data() : std::exchange(free, free + shape.size());
      operands.inputs[i] = graph::Operand::Plain(data, shape);
    }
    // In the plain layout a reshape moves nothing.
    const bool reshapes = std::holds_alternative<graph::op::Reshape>(node.operation);
    float* const result = reshapes ? workspace_ : free;
    operands.result = graph::Operand::Plain(result, node.shape);
    const graph::Instruction task =
        graph::instruction::ForRows{*graph::FormulaOf(node.operation), operands};
    for (size_t position = 0; position < queries_.size(); ++position) {
      for (size_t i = 0; i < node.inputs.size(); ++i) {
        if (graph_.At<graph::op::Parameter>(node.inputs[i])) continue;
        kernels_.to_plain(View(node.inputs[i], position),
                          static_cast<float*>(operands.inputs[i].data));
      }
      if (!reshapes) kernels_.instructions.run(task, nullptr);
      kernels_.from_plain(result, View(id, position));
    }
  }

  void ReadAnswer(size_t position, Answer& answer) const {
    const graph::Outputs& outputs = graph_.outputs;
    std::array<float, 3> logits{};
    const BlockedRows value = View(outputs.value, position);
    for (int i = 0; i < value.shape.channels; ++i) logits[i] = At(value, 0, i);
    answer.SetValue(logits.data(), value.shape.channels == 3);
    answer.m = outputs.moves_left ? *View(*outputs.moves_left, position).data : 0;
    std::fill_n(answer.logits.begin(), queries_[position].move_count, 0.0f);
    for (const graph::Lookup& term : outputs.policy) AddPolicyTerm(term, position, answer);
  }

  void AddPolicyTerm(const graph::Lookup& term, size_t position, Answer& answer) const {
    const TensorId id = term.tensor;
    const auto add = [&](const auto& element) {
      const Query& query = queries_[position];
      const int channels = graph_.shape(id).channels;
      for (int i = 0; i < query.move_count; ++i) {
        const int place = term.places[query.policy_indices[i]];
        if (place == graph::Lookup::kNone) continue;
        answer.logits[i] += element(place / channels, place % channels);
      }
    };
    if (program_.steps_[id].kind != Kind::kOnDemand) {
      return add([&, stored = View(id, position)](int row, int c) { return At(stored, row, c); });
    }
    const BlockedRows x = View(graph_.InputOf(id), position);
    const size_t depth = kernels_.Padded(x.shape.channels);
    const auto dot = [&, blocks = depth / block_](int row, const float* other, size_t stride) {
      return kernels_.dot(x.data + row * block_, x.stride, other, stride, blocks);
    };
    const auto* layer = graph_.At<graph::op::Layer>(id);
    if (!layer) {  // Then it is a PairwiseDots.
      const BlockedRows keys = View(graph_.InputOf(id, 1), position);
      const float scale = graph::op::PairwiseDots::ScaleOf(x.shape.channels);
      return add(
          [&](int row, int c) { return scale * dot(row, keys.data + c * block_, keys.stride); });
    }
    const PackedLinear& linear = program_.steps_[id].layer.linear;
    add([&](int row, int c) {
      const float sum = layer->is_convolution()
                            ? kernels_.convolve_at(linear, x.data, x.stride, row, c)
                            : dot(row, linear.weights + c * depth, block_);
      return graph::Activated(layer->activation, linear.biases[c] + sum);
    });
  }

  const Program& program_;
  const graph::Graph& graph_ = program_.graph_;
  const Kernels& kernels_ = program_.kernels_;
  const size_t block_ = kernels_.block;
  std::span<const Query> queries_;
  float* workspace_;
  bool compact_;
  const LayerObserver* observer_;
  Threads threads_;
};

void Program::Run(std::span<const Query> queries, std::span<Answer> answers, const Pages& workspace,
                  ThreadTeam& team, const std::stop_token& stop,
                  const LayerObserver* observer) const {
  if (std::ssize(queries) > compact_limit_ || widest_convolution_ == 0) {
    return Pass(*this, queries, workspace, /*compact=*/false, observer).Run(answers, team, stop);
  }
  for (size_t i = 0; i < queries.size(); ++i) {
    Pass(*this, queries.subspan(i, 1), workspace, /*compact=*/true, observer)
        .Run(answers.subspan(i, 1), team, stop);
  }
}

absl::StatusOr<std::vector<Answer>> Program::Evaluate(std::span<const Query> queries,
                                                      const LayerObserver* observer) const {
  ASSIGN_OR_RETURN(const Pages workspace, NewWorkspace());
  std::vector<Answer> answers(queries.size());
  ThreadTeam alone;
  for (size_t first = 0; first < queries.size(); first += pass_size_) {
    const size_t count = std::min<size_t>(pass_size_, queries.size() - first);
    Run(queries.subspan(first, count), std::span(answers).subspan(first, count), workspace, alone,
        {}, observer);
  }
  return answers;
}

// Times one position both ways, for a few rounds, or fewer if the network is large.
int Program::MeasureCompactLimit(const Pages& workspace) const {
  constexpr int kFewestRounds = 2, kMostRounds = 8;
  constexpr double kMostSeconds = 0.02;
  // A pass over the transformed weights takes about as long for this many positions as for one.
  constexpr double kMostCompact = 3;
  if (widest_convolution_ == 0) return 0;
  const Query query{};
  Answer answer;
  ThreadTeam alone;
  std::array<double, 2> quickest{INFINITY, INFINITY};
  const Stopwatch all;
  for (int round = 1; round <= kMostRounds; ++round) {
    for (const bool compact : {false, true}) {
      const Stopwatch one;
      Pass(*this, {&query, 1}, workspace, compact).Run({&answer, 1}, alone, {});
      quickest[compact] = std::min(quickest[compact], one.seconds());
    }
    if (round >= kFewestRounds && all.seconds() > kMostSeconds) break;
  }
  return static_cast<int>(std::min(kMostCompact, quickest[false] / quickest[true]));
}

}  // namespace salvo::cpu
