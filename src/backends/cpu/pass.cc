#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>

#include "backends/cpu/program.h"

namespace salvo::cpu {

// One run over a few positions.
class Program::Pass {
 public:
  Pass(const Program& program, std::span<const Query> queries, std::span<Answer> answers,
       const Pages& workspace, bool compact)
      : program_(program),
        graph_(program.graph_),
        kernels_(program.kernels_),
        block_(kernels_.block),
        queries_(queries),
        answers_(answers),
        workspace_(workspace.as<float>()),
        compact_(compact) {}

  void Run(Crew& crew, const std::stop_token& stop) {
    for (TensorId id = 0; id < graph_.size(); ++id) {
      if (stop.stop_requested()) return;
      team_ = {workspace_, &crew, crew.size()};
      std::visit([&](const auto& op) { Compute(op, id); }, graph_.nodes[id].operation);
    }
    ReadValues();
  }

 private:
  Scratch PlaceScratch() const {
    float* const excitation = workspace_ + program_.excitation_offset_;
    const size_t tiles = kTiles * block_;
    const size_t slot = program_.SlotSize(queries_.size());
    float* const points = workspace_ + program_.points_offset_ + slot;
    float* const apart = points + kPoints * slot;
    if (compact_) return {points, apart, kPoints * tiles, tiles, true, excitation};
    // A product reads an encoded copy of its point, and so may replace it.
    if (program_.precision_ != Precision::kFp32)
      return {points, points, tiles, slot, false, excitation};
    // On one core, each point's product replaces the point before it, which is still cached.
    return {points, team_.size > 1 ? apart : points - slot, tiles, slot, false, excitation};
  }

  void ReadValues() const {
    const Outputs& outputs = graph_.outputs;
    for (size_t position = 0; position < queries_.size(); ++position) {
      std::array<float, 3> value{};
      const size_t size = graph_.shape(outputs.value).channels;
      for (size_t i = 0; i < size; ++i) value[i] = View(outputs.value)(position, i);
      answers_[position].SetValue({value.data(), size});
      answers_[position].m = outputs.moves_left ? View(*outputs.moves_left)(position, 0) : 0;
    }
  }

  struct Tensor {
    float& operator()(size_t row, size_t channel) const {
      return data[(channel >> std::countr_zero(block)) * stride + row * block +
                  (channel & (block - 1))];
    }

    float* data;
    size_t stride;
    size_t block;
    size_t rows;
    size_t channels;
  };

  Tensor View(TensorId id) const {
    const Shape shape = graph_.shape(id);
    return {workspace_ + program_.steps_[id].offset, program_.Stride(id, queries_.size()), block_,
            queries_.size() * shape.rows, static_cast<size_t>(shape.channels)};
  }
  Tensor InputView(TensorId id, int index = 0) const {
    return View(graph_.nodes[id].inputs[index]);
  }

  // For kernels that write single numbers, and so would leave stale ones in the padding.
  Tensor Padded(TensorId id) const {
    const Tensor tensor = View(id);
    if (tensor.channels % block_ != 0) {
      std::fill_n(&tensor(0, tensor.channels & -block_), tensor.rows * block_, 0.0f);
    }
    return tensor;
  }

  // Copies a run of channels, in pieces that end with a block of either tensor.
  void Copy(const Tensor& from, size_t from_row, size_t from_channel, const Tensor& to,
            size_t to_row, size_t to_channel, size_t count) const {
    for (size_t done = 0, piece = 0; done < count; done += piece) {
      const size_t lane =
          std::max((from_channel + done) & (block_ - 1), (to_channel + done) & (block_ - 1));
      piece = std::min(count - done, block_ - lane);
      std::copy_n(&from(from_row, from_channel + done), piece, &to(to_row, to_channel + done));
    }
  }

  void Compute(const op::Input& /*op*/, TensorId id) const {
    if (program_.ConvolvesPlanes(id + 1)) return;
    const Tensor tensor = View(id);
    std::fill_n(tensor.data, program_.Padded(tensor.channels) / block_ * tensor.stride, 0.0f);
    for (size_t position = 0; position < queries_.size(); ++position) {
      const Planes& planes = queries_[position].planes;
      for (int plane = 0; plane < graph_.shape(id).channels; ++plane) {
        for (uint64_t squares = planes.masks[plane]; squares != 0; squares &= squares - 1) {
          tensor(position * kSquares + std::countr_zero(squares), plane) = planes.ValueOf(plane);
        }
      }
    }
  }

  void Compute(const op::Constant& constant, TensorId id) const {
    const Tensor tensor = Padded(id);
    for (size_t row = 0; row < tensor.rows; ++row) {
      const float* const from = &constant.values[row % graph_.shape(id).rows * tensor.channels];
      for (size_t channel = 0; channel < tensor.channels; channel += block_) {
        std::copy_n(from + channel, std::min(block_, tensor.channels - channel),
                    &tensor(row, channel));
      }
    }
  }

  void Compute(const op::Join& /*op*/, TensorId id) const {
    const Tensor to = Padded(id);
    const Tensor first = InputView(id, 0);
    const Tensor second = InputView(id, 1);
    for (size_t row = 0; row < to.rows; ++row) {
      Copy(first, row, 0, to, row, 0, first.channels);
      Copy(second, row, 0, to, row, first.channels, second.channels);
    }
  }

  void Compute(const op::Reshape& /*op*/, TensorId id) const {
    const Tensor to = Padded(id);
    const Tensor from = InputView(id);
    for (size_t at = 0, count = 0; at < to.rows * to.channels; at += count) {
      count = std::min(from.channels - at % from.channels, to.channels - at % to.channels);
      Copy(from, at / from.channels, at % from.channels, to, at / to.channels, at % to.channels,
           count);
    }
  }

  // Only boards are flattened, and their squares fill whole blocks.
  void Compute(const op::Flatten& /*op*/, TensorId id) const {
    const Tensor flat = View(id);
    const Tensor boards = InputView(id);
    for (size_t position = 0; position < queries_.size(); ++position) {
      float* to = &flat(position, 0);
      for (size_t channel = 0; channel < boards.channels; ++channel) {
        const float* const from = &boards(position * kSquares, channel);
        for (size_t row = 0; row < kSquares; row += block_, to += flat.stride) {
          for (size_t lane = 0; lane < block_; ++lane) to[lane] = from[(row + lane) * block_];
        }
      }
    }
  }

  Operands OperandsOf(TensorId id) const {
    const Tensor output = View(id);
    const bool has_residual = graph_.nodes[id].inputs.size() > 1;
    return {output.rows,        output.stride,
            InputView(id).data, has_residual ? InputView(id, 1).data : nullptr,
            output.data,        graph_.shape(id).rows == kSquares};
  }

  void Compute(const op::SquareGates& /*op*/, TensorId id) const {
    kernels_.apply_gates(program_.steps_[id].layer.linear, OperandsOf(id));
  }

  void Compute(const op::JoinedAttention& attention, TensorId id) const {
    const Tensor bias = graph_.nodes[id].inputs.size() > 1 ? InputView(id, 1) : Tensor{};
    kernels_.attend(
        {queries_.size(), static_cast<size_t>(attention.heads), attention.head_size / block_,
         InputView(id).data, View(id).data, View(id).stride, bias.data, bias.stride,
         &kernels_.arithmetic(Precision::kFp32)},
        team_);
  }

  void Compute(const op::Layer& layer, TensorId id) const {
    const Step& step = program_.steps_[id];
    if (id == graph_.outputs.policy) {
      const Tensor input = InputView(id);
      const size_t rows = graph_.shape(id).rows;
      ComputeLogits([&](size_t position, Outputs::Place place) {
        return kernels_.element(step.layer.linear, layer.linear.kernel, &input(position * rows, 0),
                                input.stride, place);
      });
    } else if (program_.ConvolvesPlanes(id)) {
      kernels_.convolve_input(step.layer, queries_, View(id).data, team_);
    } else if (layer.linear.kernel == 3) {
      kernels_.convolve(step.layer, OperandsOf(id), PlaceScratch(), step.chaining, team_);
    } else {
      kernels_.dense(step.layer, OperandsOf(id), team_);
    }
  }

  void Compute(const op::PairLogits& /*op*/, TensorId id) const {
    const PackedLinear& promotions = program_.steps_[id].layer.linear;
    const Tensor queries = InputView(id, 0);
    const Tensor keys = InputView(id, 1);
    const float scale = 1 / std::sqrt(static_cast<float>(keys.channels));
    ComputeLogits([&](size_t position, Outputs::Place place) {
      const float* const key =
          &keys(position * kSquares + op::PairLogits::TargetOf(place.channel), 0);
      const auto bonus = [&](int piece) {
        return kernels_.element(promotions, 1, key, keys.stride, {0, piece});
      };
      const int piece = op::PairLogits::PieceOf(place.channel);
      return scale * kernels_.dot(&queries(position * kSquares + place.row, 0), queries.stride, key,
                                  keys.stride, promotions.in_blocks) +
             (piece < 0 ? 0 : bonus(piece) + bonus(op::PairLogits::kPieces));
    });
  }

  // Of the policy head's thousands of outputs, only those of the legal moves are computed.
  void ComputeLogits(const auto& logit) const {
    for (size_t position = 0; position < queries_.size(); ++position) {
      const Query& query = queries_[position];
      for (int i = 0; i < query.move_count; ++i) {
        answers_[position].logits[i] =
            logit(position, graph_.outputs.policy_places[query.policy_indices[i]]);
      }
    }
  }

  const Program& program_;
  const FusedGraph& graph_;
  const Kernels& kernels_;
  size_t block_;
  std::span<const Query> queries_;
  std::span<Answer> answers_;
  float* workspace_;
  bool compact_;
  Team team_;
};

void Program::Run(std::span<const Query> queries, std::span<Answer> answers, const Pages& workspace,
                  Crew& crew, const std::stop_token& stop) const {
  if (std::ssize(queries) > compact_limit_ || widest_convolution_ == 0) {
    return Pass(*this, queries, answers, workspace, /*compact=*/false).Run(crew, stop);
  }
  for (size_t i = 0; i < queries.size(); ++i) {
    Pass(*this, queries.subspan(i, 1), answers.subspan(i, 1), workspace, /*compact=*/true)
        .Run(crew, stop);
  }
}

// A pass over the transformed weights takes about as long for three positions as for one.
int Program::MeasureCompactLimit(const Pages& workspace) const {
  using Clock = std::chrono::steady_clock;
  if (widest_convolution_ == 0) return 0;
  const Query query{};
  Answer answer;
  Crew alone;
  std::array<Clock::duration, 2> quickest{Clock::duration::max(), Clock::duration::max()};
  const Clock::time_point end = Clock::now() + std::chrono::milliseconds(20);
  for (int round = 0; round < 2 || (round < 8 && Clock::now() < end); ++round) {
    for (const bool compact : {false, true}) {
      const Clock::time_point start = Clock::now();
      Pass(*this, {&query, 1}, {&answer, 1}, workspace, compact).Run(alone, {});
      quickest[compact] = std::min(quickest[compact], Clock::now() - start + Clock::duration(1));
    }
  }
  return static_cast<int>(std::min<int64_t>(quickest[false] / quickest[true], 3));
}

}  // namespace salvo::cpu
