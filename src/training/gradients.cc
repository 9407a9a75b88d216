#include "training/gradients.h"

#include <algorithm>
#include <cmath>

namespace salvo {
namespace {

using formula::Affine;
using formula::Rearrange;
using instruction::Multiply;
using instruction::SumColumns;
using Matrix = Multiply::Matrix;
using Buffers = std::vector<Buffer>;

// A node's place in a program. Backward steps keep a copy.
struct Site {
  int rows() const { return b->positions() * shape.rows; }
  size_t size() const { return static_cast<size_t>(b->positions()) * shape.size(); }
  size_t x_size() const { return static_cast<size_t>(b->positions()) * x_shape.size(); }

  void ForRows(const instruction::Formula& formula) const {
    b->Emit(rows(), shape.channels, formula);
  }
  void ForPositions(const instruction::Formula& formula) const {
    b->Emit(b->positions(), shape.size(), formula);
  }

  // Copies each position's `part` from one layout to another.
  void Copy(Shape part, float* to, Rearrange::Strides to_strides, const float* from,
            Rearrange::Strides from_strides, float scale = 1) const {
    b->Emit(b->positions() * part.rows, part.channels,
            Rearrange{to, to_strides, from, from_strides, part.rows, scale});
  }

  ProgramBuilder* b;
  Shape shape;
  Shape x_shape;  // Of the first input.
  bool x_learns;
  const Example* examples;
};

Rearrange::Strides Packed(Shape shape) { return {shape.size(), shape.channels}; }

Computed Lower(const op::Input& /*op*/, Site at, const Buffers& /*in*/) {
  const Buffer y = at.b->New(at.size());
  at.ForRows(formula::Expand{y.get(), at.examples});
  return {y, nullptr};
}

Computed Lower(const op::Constant& op, Site at, const Buffers& /*in*/) {
  const Buffer y = at.b->New(at.size());
  const float* const values = at.b->arena().Upload(std::as_bytes(std::span(op.values)));
  at.Copy(at.shape, y.get(), Packed(at.shape), values, {0, at.shape.channels});
  return {y, nullptr};
}

Computed Lower(const op::Linear& op, Site at, const Buffers& in) {
  const Buffer y = at.b->New(at.size());
  const int inputs = at.x_shape.channels;
  const int outputs = at.shape.channels;
  const Matrix weights{at.b->Weights(op.weights), inputs};
  const instruction::Layer layer{at.b->positions(), inputs, outputs, in[0].get(), weights.data};
  if (op.kernel == 3) {
    at.b->Emit(instruction::Convolve{layer, y.get()});
  } else {
    at.b->Emit(Multiply{at.rows(),
                        outputs,
                        inputs,
                        {y.get(), outputs},
                        {in[0].get(), inputs},
                        weights.Transposed()});
  }
  if (!at.b->IsFrozen(op.biases))
    at.ForRows(Affine{y.get(), y.get(), nullptr, at.b->Weights(op.biases)});
  return {
      y, [=, x = in[0]](const Buffer& dy) -> Buffers {
        at.b->AddColumns(at.rows(), outputs, at.b->Gradient(op.biases), dy.get());
        const Buffer dx = at.x_learns ? at.b->New(at.x_size()) : nullptr;
        float* const dw = at.b->Gradient(op.weights);
        if (op.kernel == 3) {
          at.b->Emit(instruction::ConvolveBack{layer, dy.get(), dx.get(), dw});
          return {dx};
        }
        const Matrix gradient{dy.get(), outputs};
        at.b->Emit(Multiply{outputs,
                            inputs,
                            at.rows(),
                            {dw, inputs},
                            gradient.Transposed(),
                            {x.get(), inputs},
                            true});
        if (dx)
          at.b->Emit(Multiply{at.rows(), inputs, outputs, {dx.get(), inputs}, gradient, weights});
        return {dx};
      }};
}

// Each group of positions has statistics of its own, so the result does not depend on how a batch
// is shared out among micro-batches, threads and ranks.
Computed Lower(const op::BatchNorm& op, Site at, const Buffers& in) {
  ProgramBuilder& b = *at.b;
  const int channels = at.shape.channels;
  const int groups = b.trains() ? b.groups() : 1;
  const int rows = at.rows() / groups;
  const auto per_group = [=] { return at.b->New(static_cast<size_t>(groups) * channels); };
  const Buffer means = per_group(), variances = per_group(), scales = per_group(),
               shifts = per_group();
  formula::NormFactors factors{scales.get(),
                               shifts.get(),
                               b.Weights(op.means),
                               b.Weights(op.variances),
                               b.Weights(op.gammas),
                               b.Weights(op.betas),
                               0};
  if (b.trains()) {
    b.Emit(SumColumns{groups, rows, channels, factors.means = means.get(), in[0].get(),
                      factors.variances = variances.get(), in[0].get()});
    factors.count = static_cast<float>(rows);
  }
  b.Emit(groups, channels, factors);
  const Buffer y = b.New(at.size());
  at.ForRows(Affine{y.get(), in[0].get(), scales.get(), shifts.get(), rows});
  return {y, [=, x = in[0]](const Buffer& dy) -> Buffers {
            const Buffer sums = per_group(), products = per_group(), slopes = per_group(),
                         offsets = per_group();
            at.b->Emit(
                SumColumns{groups, rows, channels, sums.get(), dy.get(), products.get(), x.get()});
            at.b->Emit(groups, channels,
                       formula::NormFactorsBack{slopes.get(), offsets.get(), products.get(),
                                                sums.get(), means.get(), variances.get(),
                                                scales.get(), factors.count});
            at.b->AddColumns(groups, channels, at.b->Gradient(op.betas), sums.get());
            at.b->AddColumns(groups, channels, at.b->Gradient(op.gammas), products.get());
            at.b->AddColumns(groups, channels, at.b->Gradient(op.means), means.get());
            at.b->AddColumns(groups, channels, at.b->Gradient(op.variances), variances.get());
            const Buffer dx = at.b->InPlaceOf(dy, at.size());
            at.ForRows(Affine{dx.get(), dy.get(), scales.get(), offsets.get(), rows, x.get(),
                              slopes.get()});
            return {dx};
          }};
}

Computed Lower(const op::LayerNorm& op, Site at, const Buffers& in) {
  const Buffer standard = at.b->InPlaceOf(in[0], at.size()), factors = at.b->New(at.rows()),
               y = at.b->New(at.size());
  const float* const gammas = at.b->Weights(op.gammas);
  at.ForRows(formula::Standardise{standard.get(), factors.get(), in[0].get(), op.epsilon});
  at.ForRows(Affine{y.get(), standard.get(), gammas, at.b->Weights(op.betas)});
  return {y, [=](const Buffer& dy) -> Buffers {
            at.b->AddColumns(at.rows(), at.shape.channels, at.b->Gradient(op.betas), dy.get(),
                             at.b->Gradient(op.gammas), standard.get());
            const Buffer dx = at.b->InPlaceOf(dy, at.size());
            at.ForRows(formula::StandardiseBack{dx.get(), dy.get(), standard.get(), factors.get(),
                                                gammas});
            return {dx};
          }};
}

Computed Lower(const op::SquareGates& op, Site at, const Buffers& in) {
  const Buffer y = at.b->New(at.size());
  const float* const scales = at.b->Weights(op.scales);
  at.ForPositions(Affine{y.get(), in[0].get(), scales, at.b->Weights(op.shifts)});
  return {y, [=, x = in[0]](const Buffer& dy) -> Buffers {
            at.b->AddColumns(at.b->positions(), at.shape.size(), at.b->Gradient(op.shifts),
                             dy.get(), at.b->Gradient(op.scales), x.get());
            const Buffer dx = at.b->InPlaceOf(dy, at.size());
            at.ForPositions(Affine{dx.get(), dy.get(), scales, nullptr});
            return {dx};
          }};
}

Computed Lower(const op::Reshape& /*op*/, Site /*at*/, const Buffers& in) {
  return {in[0], [](const Buffer& dy) -> Buffers { return {dy}; }};
}

Computed Lower(const op::Activate& op, Site at, const Buffers& in) {
  if (op.function == Activation::kNone) return Lower(op::Reshape{}, at, in);
  // Its result tells a ReLU's slope as well as its input does.
  const bool relu = op.function == Activation::kRelu;
  const Buffer y = relu ? at.b->InPlaceOf(in[0], at.size()) : at.b->New(at.size());
  at.ForPositions(formula::Activate{y.get(), in[0].get(), op.function});
  return {y, [=, x = relu ? y : in[0]](const Buffer& dy) -> Buffers {
            const Buffer dx = at.b->InPlaceOf(dy, at.size());
            at.ForPositions(formula::Activate{dx.get(), x.get(), op.function, dy.get()});
            return {dx};
          }};
}

Computed Lower(const op::Add& op, Site at, const Buffers& in) {
  const Buffer y = at.b->InPlaceOf(in[0], at.size());
  at.ForPositions(formula::Mix{y.get(), in[0].get(), op.scale, in[1].get()});
  return {y, [=](const Buffer& dy) -> Buffers {
            if (op.scale == 1) return {dy, dy};
            const Buffer dx = at.b->New(at.size());
            at.ForPositions(formula::Mix{dx.get(), dy.get(), op.scale});
            return {dx, dy};
          }};
}

Computed Lower(const op::MeanOverRows& /*op*/, Site at, const Buffers& in) {
  const Buffer y = at.b->New(at.size());
  const float share = 1 / static_cast<float>(at.x_shape.rows);
  at.b->Emit(
      SumColumns{at.b->positions(), at.x_shape.rows, at.shape.channels, y.get(), in[0].get()});
  at.ForPositions(formula::Mix{y.get(), y.get(), share});
  return {
      y, [=](const Buffer& dy) -> Buffers {
        const Buffer dx = at.b->New(at.x_size());
        at.Copy(at.x_shape, dx.get(), Packed(at.x_shape), dy.get(), {at.shape.channels, 0}, share);
        return {dx};
      }};
}

Computed Lower(const op::GateAndShift& /*op*/, Site at, const Buffers& in) {
  const int positions = at.b->positions();
  const int channels = at.shape.channels;
  const Shape half{1, channels};
  const Rearrange::Strides of_both{2 * channels, 0};
  const auto per_position = [=] { return at.b->New(static_cast<size_t>(positions) * channels); };
  const Buffer logits = per_position(), gates = per_position(), shifts = per_position(),
               y = at.b->New(at.size());
  at.Copy(half, logits.get(), Packed(half), in[1].get(), of_both);
  at.Copy(half, shifts.get(), Packed(half), in[1].get() + channels, of_both);
  at.b->Emit(positions, channels,
             formula::Activate{gates.get(), logits.get(), Activation::kSigmoid});
  at.ForRows(Affine{y.get(), in[0].get(), gates.get(), shifts.get(), at.shape.rows});
  return {y, [=, x = in[0]](const Buffer& dy) -> Buffers {
            const Buffer sums = per_position(), products = per_position();
            const Buffer both = at.b->New(size_t{2} * positions * channels);
            at.b->Emit(SumColumns{positions, at.shape.rows, channels, sums.get(), dy.get(),
                                  products.get(), x.get()});
            at.b->Emit(positions, channels,
                       formula::Activate{products.get(), logits.get(), Activation::kSigmoid,
                                         products.get()});
            at.Copy(half, both.get(), of_both, products.get(), Packed(half));
            at.Copy(half, both.get() + channels, of_both, sums.get(), Packed(half));
            const Buffer dx = at.b->InPlaceOf(dy, at.size());
            at.ForRows(Affine{dx.get(), dy.get(), gates.get(), nullptr, at.shape.rows});
            return {dx, both};
          }};
}

Computed Lower(const op::Flatten& /*op*/, Site at, const Buffers& in) {
  const Buffer y = at.b->New(at.size());
  const Rearrange::Strides by_channel{at.shape.size(), 1, at.x_shape.rows};
  at.Copy(at.x_shape, y.get(), by_channel, in[0].get(), Packed(at.x_shape));
  return {y, [=](const Buffer& dy) -> Buffers {
            const Buffer dx = at.b->New(at.size());
            at.Copy(at.x_shape, dx.get(), Packed(at.x_shape), dy.get(), by_channel);
            return {dx};
          }};
}

Computed Lower(const op::Join& /*op*/, Site at, const Buffers& in) {
  const Buffer y = at.b->New(at.size());
  const int first = at.x_shape.channels;
  const Shape second{at.shape.rows, at.shape.channels - first};
  at.Copy(at.x_shape, y.get(), Packed(at.shape), in[0].get(), Packed(at.x_shape));
  at.Copy(second, y.get() + first, Packed(at.shape), in[1].get(), Packed(second));
  return {y, [=](const Buffer& dy) -> Buffers {
            const Buffer dx = at.x_learns ? at.b->New(at.x_size()) : nullptr;
            const Buffer rest = at.b->New(at.size() - at.x_size());
            if (dx) at.Copy(at.x_shape, dx.get(), Packed(at.x_shape), dy.get(), Packed(at.shape));
            at.Copy(second, rest.get(), Packed(second), dy.get() + first, Packed(at.shape));
            return {dx, rest};
          }};
}

// The products between the squares of each board, head by head.
struct HeadProducts {
  int head_size() const { return channels / heads; }
  float scale() const { return 1 / std::sqrt(static_cast<float>(head_size())); }

  // pairs[from][to] = factor * x[from] . y[to], with rows `line` apart.
  void Compare(float* pairs, int line, const Buffer& x, const Buffer& y, float factor,
               bool accumulates = false) const {
    for (int head = 0; head < heads; ++head) {
      b->Emit(Multiply{kSquares, kSquares, head_size(), PairsOf(pairs, line, head), Share(x, head),
                       Share(y, head).Transposed(), accumulates, factor, b->positions()});
    }
  }

  // result[from] = factor * the sum of pairs[from][to] * x[to] or, `backwards`, of pairs[to][from].
  Buffer Blend(const Buffer& pairs, bool backwards, const Buffer& x, float factor) const {
    Buffer result = b->New(size_t{kSquares} * channels * b->positions());
    for (int head = 0; head < heads; ++head) {
      const Matrix weights = PairsOf(pairs.get(), kSquares, head);
      b->Emit(Multiply{kSquares, head_size(), kSquares, Share(result, head),
                       backwards ? weights.Transposed() : weights, Share(x, head), false, factor,
                       b->positions()});
    }
    return result;
  }

  Matrix Share(const Buffer& x, int head) const {
    return {x.get() + head * head_size(), channels, size_t{kSquares} * channels};
  }
  Matrix PairsOf(float* pairs, int line, int head) const {
    return {pairs + head * kSquares * line, line, size_t{kSquares} * line * heads};
  }

  ProgramBuilder* b;
  int heads;
  int channels;
};

Computed Lower(const op::Attention& op, Site at, const Buffers& in) {
  const HeadProducts products{at.b, op.heads, at.shape.channels};
  const int rows = at.rows() * op.heads;
  const bool biased = in.size() > 3;
  const Buffer weights = at.b->New(size_t{kSquares} * rows);
  if (biased) at.b->Emit(rows, kSquares, formula::Mix{weights.get(), in[3].get(), 1});
  products.Compare(weights.get(), kSquares, in[0], in[1], products.scale(), biased);
  at.b->Emit(rows, kSquares, formula::Softmax{weights.get()});
  return {products.Blend(weights, false, in[2], 1),
          [=, q = in[0], k = in[1], v = in[2]](const Buffer& dy) -> Buffers {
            const Buffer logits = at.b->New(size_t{kSquares} * rows);
            products.Compare(logits.get(), kSquares, dy, v, 1);
            at.b->Emit(rows, kSquares, formula::SoftmaxBack{logits.get(), weights.get()});
            return {products.Blend(logits, false, k, products.scale()),
                    products.Blend(logits, true, q, products.scale()),
                    products.Blend(weights, true, dy, 1), logits};
          }};
}

Computed Lower(const op::PairLogits& op, Site at, const Buffers& in) {
  constexpr int kOffsets = op::PairLogits::kPieces + 1;
  const int channels = at.x_shape.channels;
  const HeadProducts products{at.b, 1, channels};
  const Matrix promotions{at.b->Weights(op.promotions), channels};
  const Buffer y = at.b->New(at.size()), offsets = at.b->New(size_t{kOffsets} * at.rows());
  products.Compare(y.get(), at.shape.channels, in[0], in[1], products.scale());
  at.b->Emit(Multiply{at.rows(),
                      kOffsets,
                      channels,
                      {offsets.get(), kOffsets},
                      {in[1].get(), channels},
                      promotions.Transposed()});
  at.b->Emit(at.rows(), at.shape.channels - kSquares, formula::Promote{y.get(), offsets.get()});
  return {
      y, [=, q = in[0], k = in[1]](const Buffer& dy) -> Buffers {
        const Buffer plain = at.b->New(size_t{kSquares} * at.rows()),
                     shifts = at.b->New(size_t{kOffsets} * at.rows());
        at.b->Emit(at.rows(), kSquares, formula::PromoteBack{plain.get(), shifts.get(), dy.get()});
        const Buffer dk = products.Blend(plain, true, q, products.scale());
        const Matrix gradient{shifts.get(), kOffsets};
        at.b->Emit(Multiply{
            at.rows(), channels, kOffsets, {dk.get(), channels}, gradient, promotions, true});
        at.b->Emit(Multiply{kOffsets,
                            channels,
                            at.rows(),
                            {at.b->Gradient(op.promotions), channels},
                            gradient.Transposed(),
                            {k.get(), channels},
                            true});
        return {products.Blend(plain, false, k, products.scale()), dk};
      }};
}

}  // namespace

// Every other operation with parameters comes after a linear one.
std::vector<bool> LearningNodes(const Graph& graph) {
  std::vector<bool> learns(graph.size());
  for (TensorId id = 0; id < graph.size(); ++id) {
    learns[id] = graph.At<op::Linear>(id) ||
                 std::ranges::any_of(graph.nodes[id].inputs,
                                     [&](TensorId input) -> bool { return learns[input]; });
  }
  return learns;
}

Computed Compute(ProgramBuilder& builder, const Graph& graph, TensorId id, const Buffers& inputs,
                 bool first_learns, const Example* examples) {
  const Graph::Node& node = graph.nodes[id];
  const Site site{&builder, node.shape, inputs.empty() ? Shape{} : graph.shape(node.inputs[0]),
                  first_learns, examples};
  return std::visit([&](const auto& op) { return Lower(op, site, inputs); }, node.operation);
}

}  // namespace salvo
