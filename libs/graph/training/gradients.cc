// Each operation's forward instructions, beside those of its derivative.
#include "graph/training/program_writer.h"

namespace graph {
namespace {

using instruction::Multiply;
using Matrix = Multiply::Matrix;

// The address of the tensor's number at that place.
float* NumberAt(const Buffer& x, size_t place) {
  const size_t bytes = place * (x.format == NumberFormat::kFp32 ? 4 : 2);
  return reinterpret_cast<float*>(reinterpret_cast<std::byte*>(x.data) + bytes);
}

Matrix RowsOf(const Buffer& x) { return {x.data, x.shape.channels, 0, false, x.format}; }

// Compile fills in the first two of these itself, and only Fuse makes the others. Any other
// operation without an overload below does not compile.
using NeverLowered =
    std::variant<op::Input, op::Parameter, op::Layer, op::JoinedAttention, op::ResizeHeads>;
Lowered LowerOp(const NeverLowered& /*op*/, const Site& /*at*/, const Buffers& /*in*/) {
  salvo::FailAssertion("the graph is not a fused one", __FILE__, __LINE__);
}

Lowered LowerOp(const op::Linear& op, const Site& at, const Buffers& in) {
  ProgramWriter* const w = at.writer;
  const Buffer &x = in[0], &weights = in[1];
  const Buffer y = w->New(at.shape);
  const int inputs = x.shape.channels;
  const int outputs = y.shape.channels;
  const instruction::Convolution layer{w->positions(), inputs,   outputs,  x.data,
                                       weights.data,   x.format, y.format, !at.wants_gradient[0]};
  if (op.kernel == 3) {
    w->Emit(instruction::Convolve{layer, y.data});
  } else {
    w->Emit(
        Multiply{y.rows(), outputs, inputs, RowsOf(y), RowsOf(x), RowsOf(weights).Transposed()});
  }
  // Biases that are not learnt are zero.
  if (at.wants_gradient[2]) w->Apply(op::Add{}, y, {y, in[2]});
  return {
      y, [=](const Buffer& dy) -> Buffers {
        const Buffer dx = at.wants_gradient[0] ? w->New(x.shape) : Buffer();
        if (op.kernel == 3) {
          w->Emit(instruction::ConvolveBack{layer, dy.data, dx.data, weights.gradient, dy.format});
          return {dx, {}, dy};
        }
        const Matrix dw{weights.gradient, inputs};
        w->Emit(Multiply{outputs, inputs, dy.rows(), dw, RowsOf(dy).Transposed(), RowsOf(x),
                         /*accumulates=*/true});
        if (dx.data) {
          w->Emit(Multiply{dy.rows(), inputs, outputs, RowsOf(dx), RowsOf(dy), RowsOf(weights)});
        }
        return {dx, {}, dy};
      }};
}

// Each group of positions has statistics of its own, so the result does not depend on how a batch
// is shared out among micro-batches, threads and ranks.
Lowered LowerOp(const op::BatchNorm& op, const Site& at, const Buffers& in) {
  ProgramWriter* const w = at.writer;
  const Buffer y = w->New(at.shape);
  if (!w->trains()) return {w->Apply(op, y, {in[0], in[1], in[2], in[3], in[4]}), nullptr};
  const int groups = w->groups();
  const Shape row{1, at.shape.channels};
  const Buffer x = in[0].InGroups(groups), scales = w->New(row, groups);
  const auto count = static_cast<float>(x.shape.rows);
  Buffer means, variances;
  std::tie(means, variances) = w->Sum(row, groups, x, x);
  const formula::BatchNormFactors factors{means.data, variances.data, scales.data, count};
  const Buffer shifts = w->Apply(factors, w->New(row, groups), {in[3], in[4]});
  w->Apply(op::MultiplyAdd{}, y.InGroups(groups), {x, scales, shifts});
  return {y, [=](const Buffer& dy) -> Buffers {
            const auto [sums, products] = w->Sum(row, groups, dy, x);
            const Buffer slopes = w->New(row, groups), offsets = w->New(row, groups);
            w->Apply(formula::BatchNormFactorsBack{products.data, slopes.data, count}, offsets,
                     {sums, means, variances, scales});
            const Buffer dx = w->InPlaceOf(dy);
            w->Apply(formula::BatchNormBack{}, dx.InGroups(groups),
                     {dy.InGroups(groups), x, scales, slopes, offsets});
            // The running statistics get the groups' own in place of gradients.
            return {dx, means, variances, products, sums};
          }};
}

Lowered LowerOp(const op::LayerNorm& op, const Site& at, const Buffers& in) {
  ProgramWriter* const w = at.writer;
  return {w->Apply(op, w->New(at.shape), {in[0], in[1], in[2]}),
          [=, x = in[0], gammas = in[1]](const Buffer& dy) -> Buffers {
            const Buffer standard = w->Fp32InPlaceOf(x), dx = w->New(at.shape);
            w->Apply(formula::LayerNormBack{op, standard.data}, dx, {dy, x, gammas});
            const auto [sums, products] = w->Sum(gammas.shape, w->groups(), dy, standard);
            return {dx, products, sums};
          }};
}

Lowered LowerOp(const op::Activate& op, const Site& at, const Buffers& in) {
  ProgramWriter* const w = at.writer;
  // A ReLU's result tells its slope as well as its input does.
  const bool relu = op.function == Activation::kRelu;
  const Buffer y = w->Apply(op, relu ? w->InPlaceOf(in[0]) : w->New(at.shape), {in[0]});
  return {y, [=, x = relu ? y : in[0]](const Buffer& dy) -> Buffers {
            return {w->Apply(formula::ActivateBack{op.function}, w->InPlaceOf(dy), {dy, x})};
          }};
}

Lowered LowerOp(const op::Scale& op, const Site& at, const Buffers& in) {
  const auto scale = [op, w = at.writer](const Buffer& x) -> Buffers {
    return {w->Apply(op, w->InPlaceOf(x), {x})};
  };
  return {scale(in[0])[0], scale};
}

Lowered LowerOp(const op::Add& op, const Site& at, const Buffers& in) {
  ProgramWriter* const w = at.writer;
  return {w->Apply(op, w->InPlaceOf(in[0]), {in[0], in[1]}), [=](const Buffer& dy) -> Buffers {
            return {op.scale == 1 ? dy : w->Apply(op::Scale{op.scale}, w->New(at.shape), {dy}), dy};
          }};
}

Lowered LowerOp(const op::MultiplyAdd& op, const Site& at, const Buffers& in) {
  ProgramWriter* const w = at.writer;
  const Buffer &x = in[0], &factors = in[1];
  const Buffer shifts = in.size() > 2 ? in[2] : Buffer();
  return {w->Apply(op, w->New(at.shape), {x, factors, shifts}), [=](const Buffer& dy) -> Buffers {
            const int count = factors.is_parameter() ? w->groups() : w->positions();
            const auto [sums, products] = w->Sum(factors.shape, count, dy, x);
            return {w->Apply(op, w->InPlaceOf(dy), {dy, factors}), products, sums};
          }};
}

Lowered LowerOp(const op::MeanOverRows& /*op*/, const Site& at, const Buffers& in) {
  ProgramWriter* const w = at.writer;
  const op::Scale share{1 / static_cast<float>(in[0].shape.rows)};
  const Buffer sums = w->Sum(at.shape, w->positions(), in[0]).first;
  return {w->Apply(share, sums, {sums}), [=](const Buffer& dy) -> Buffers {
            return {w->Apply(share, w->New(at.input_shapes[0]), {dy})};
          }};
}

// For an operation that only moves numbers: each input's gradient is a formula that moves them
// back.
Lowered LowerMove(const Formula& move, const std::vector<Formula>& moves_back, const Site& at,
                  const Buffers& in) {
  ProgramWriter* const w = at.writer;
  return {w->Apply(move, w->New(at.shape), {in.front(), in.back()}), [=](const Buffer& dy) {
            Buffers gradients(moves_back.size());
            for (size_t i = 0; i < gradients.size(); ++i) {
              // A joined input of one row has served them all.
              const int rows = i == 0 ? at.input_shapes[0].rows : at.shape.rows;
              const Shape shape{rows, at.input_shapes[i].channels};
              if (at.wants_gradient[i]) gradients[i] = w->Apply(moves_back[i], w->New(shape), {dy});
            }
            return gradients;
          }};
}

Lowered LowerOp(const op::Transpose& op, const Site& at, const Buffers& in) {
  return LowerMove(op, {op}, at, in);
}

Lowered LowerOp(const op::Slice& op, const Site& at, const Buffers& in) {
  return LowerMove(op, {op::Slice{-op.first}}, at, in);
}

Lowered LowerOp(const op::Join& op, const Site& at, const Buffers& in) {
  return LowerMove(op, {op::Slice{0}, op::Slice{in[0].shape.channels}}, at, in);
}

// Without padding, nothing has to move.
Lowered LowerOp(const op::Reshape& /*op*/, const Site& at, const Buffers& in) {
  return {in[0].InShape(at.shape),
          [=](const Buffer& dy) -> Buffers { return {dy.InShape(at.input_shapes[0])}; }};
}

// The products between the cells of each position, head by head. A tensor of pairs has a row for
// each head and cell, and a channel for each cell.
struct HeadProducts {
  int head_size() const { return channels / heads; }
  float scale() const { return op::PairwiseDots::ScaleOf(head_size()); }
  Buffer NewPairs() const { return w->New({heads * kGridCells, kGridCells}); }

  // pairs[from][to] = factor * x[from] . y[to]
  Buffer Compare(const Buffer& pairs, const Buffer& x, const Buffer& y, float factor,
                 bool accumulates = false) const {
    for (int head = 0; head < heads; ++head) {
      w->Emit(Multiply{kGridCells, kGridCells, head_size(), PairsOf(pairs, head), ShareOf(x, head),
                       ShareOf(y, head).Transposed(), accumulates, factor, w->positions()});
    }
    return pairs;
  }

  // result[from] = factor * the sum of pairs[from][to] * x[to] or, `transposed`, of
  // pairs[to][from].
  Buffer Blend(const Buffer& pairs, bool transposed, const Buffer& x, float factor) const {
    Buffer result = w->New(x.shape);
    for (int head = 0; head < heads; ++head) {
      const Matrix weights = transposed ? PairsOf(pairs, head).Transposed() : PairsOf(pairs, head);
      w->Emit(Multiply{kGridCells, head_size(), kGridCells, ShareOf(result, head), weights,
                       ShareOf(x, head), /*accumulates=*/false, factor, w->positions()});
    }
    return result;
  }

  // From the gradient of Compare's result, with the usual scale, to those of its operands.
  Buffers CompareBack(const Buffer& d_pairs, const Buffer& x, const Buffer& y) const {
    return {Blend(d_pairs, /*transposed=*/false, y, scale()),
            Blend(d_pairs, /*transposed=*/true, x, scale())};
  }

  Matrix ShareOf(const Buffer& x, int head) const {
    return {NumberAt(x, size_t{1} * head * head_size()), channels, size_t{kGridCells} * channels,
            false, x.format};
  }
  Matrix PairsOf(const Buffer& pairs, int head) const {
    constexpr size_t kPairs = size_t{kGridCells} * kGridCells;
    return {NumberAt(pairs, head * kPairs), kGridCells, heads * kPairs, false, pairs.format};
  }

  ProgramWriter* w;
  int heads;
  int channels;
};

Lowered LowerOp(const op::PairwiseDots& /*op*/, const Site& at, const Buffers& in) {
  const HeadProducts products{at.writer, 1, in[0].shape.channels};
  return {products.Compare(products.NewPairs(), in[0], in[1], products.scale()),
          [=](const Buffer& dy) { return products.CompareBack(dy, in[0], in[1]); }};
}

Lowered LowerOp(const op::Attention& op, const Site& at, const Buffers& in) {
  ProgramWriter* const w = at.writer;
  const HeadProducts products{w, op.heads, at.shape.channels};
  const Buffer &q = in[0], &k = in[1], &v = in[2];
  const Buffer weights = products.NewPairs();
  const bool biased = in.size() > 3;
  if (biased) w->Apply(op::Scale{1}, weights, {in[3].InShape(weights.shape)});
  products.Compare(weights, q, k, products.scale(), /*accumulates=*/biased);
  w->Apply(formula::Softmax{}, weights, {weights});
  return {products.Blend(weights, /*transposed=*/false, v, 1), [=](const Buffer& dy) {
            Buffer d_logits = products.Compare(products.NewPairs(), dy, v, 1);
            w->Apply(formula::SoftmaxBack{}, d_logits, {d_logits, weights});
            Buffers gradients = products.CompareBack(d_logits, q, k);
            d_logits.shape = at.input_shapes.back();  // It is the gradient of any bias.
            gradients.insert(gradients.end(),
                             {products.Blend(weights, /*transposed=*/true, dy, 1), d_logits});
            return gradients;
          }};
}

}  // namespace

Lowered Lower(const Operation& operation, const Site& site, const Buffers& inputs) {
  return std::visit([&](const auto& op) { return LowerOp(op, site, inputs); }, operation);
}

}  // namespace graph
