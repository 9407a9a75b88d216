#include "neural/models/transformer.h"

#include "neural/encoding/planes.h"
#include "neural/encoding/policy_index.h"
#include "neural/models/residual_tower.h"

namespace salvo {
namespace {

using graph::Activation, graph::LinearOptions, graph::Scope, graph::Tensor;

// lc0's epsilon in smolgen, and throughout a network with the dense embedding.
constexpr float kCoarseEpsilon = 1e-3f;
constexpr int kSquarePairs = kSquares * kSquares;
// For layers that no activation follows.
constexpr LinearOptions kPlain{.gain = LinearOptions::kPlainGain};
constexpr LinearOptions kUnbiased{.gain = LinearOptions::kPlainGain, .has_biases = false};

// For each square: -1 for itself, and 1 for the squares that a queen or knight could reach.
Tensor MapOfMoves(graph::Builder& builder) {
  std::vector<float> map(kSquarePairs);
  for (const chess::Move move : PolicyMoves()) map[move.to() * kSquares + move.from()] = 1;
  for (int square = 0; square < kSquares; ++square) map[square * kSquares + square] = -1;
  return builder.Constant({1, kSquares, kSquares}, std::move(map));
}

// For each square, something learnt from all the pieces on the board.
Tensor DensePositionCode(const Scope& scope, Tensor planes, int size) {
  const Tensor pieces = Reshape(Slice(planes, 0, kPiecePlanes), 1);
  return Reshape(Linear(scope, pieces, kSquares * size), kSquares);
}

// A bias for each head and pair of squares, from a summary of the whole board.
Tensor Smolgen(const Scope& scope, Tensor x, int size, const EncoderStyle& style) {
  constexpr int kCompression = 8;  // As in lc0's own networks.
  x = Reshape(Linear(scope / "compress", x, (size + kCompression - 1) / kCompression, kUnbiased),
              1);
  x = Activate(style.smolgen_activation, Linear(scope / "dense1", x, size));
  x = LayerNorm(scope / "norm1", x, kCoarseEpsilon);
  x = Activate(style.smolgen_activation, Linear(scope / "dense2", x, style.heads * size));
  x = LayerNorm(scope / "norm2", x, kCoarseEpsilon);
  // Every head of every encoder shares the last layer.
  x = Linear(x.builder->root() / "smolgen", Reshape(x, style.heads), kSquarePairs, kUnbiased);
  x.builder->Require(x.shape.channels == kSquarePairs,
                     "smolgen does not give a number for each pair of squares");
  return x;
}

Tensor SelfAttention(const Scope& scope, Tensor x, const NetworkShape& shape,
                     const EncoderStyle& style) {
  x.builder->Require(!(scope / "relative").Has(false),
                     "relative position encodings are not supported");
  const int depth = shape.heads * shape.head_size;
  const Tensor q = Linear(scope / "q", x, depth, kPlain);
  const Tensor k = Linear(scope / "k", x, depth, kPlain);
  const Tensor v = Linear(scope / "v", x, depth, kPlain);
  // Drawing in the file's order keeps a seed's network the same from release to release.
  DrawLinear(scope / "out", depth, shape.channels, kPlain);
  std::optional<Tensor> bias;
  if ((scope / "smolgen").Has(shape.smolgen > 0)) {
    bias = Smolgen(scope / "smolgen", x, shape.smolgen, style);
  }
  return Linear(scope / "out", Attention(q, k, v, style.heads, bias), shape.channels, kPlain);
}

Tensor AddFeedForward(const Scope& scope, Tensor x, const NetworkShape& shape,
                      const EncoderStyle& style) {
  Tensor y = Activate(style.ffn_activation, Linear(scope / "ffn/dense1", x, shape.ffn_channels));
  y = Linear(scope / "ffn/dense2", y, shape.channels, kPlain);
  return LayerNorm(scope / "norm2", Add(y, x, style.branch_scale), style.epsilon);
}

}  // namespace

Tensor Encoders(const Scope& scope, Tensor x, const NetworkShape& shape,
                const EncoderStyle& style) {
  for (int index = 0, count = scope.Count(shape.encoders); index < count; ++index) {
    const Scope encoder = scope / index;
    const Tensor y = SelfAttention(encoder / "attention", x, shape, style);
    x = LayerNorm(encoder / "norm1", Add(y, x, style.branch_scale), style.epsilon);
    x = AddFeedForward(encoder, x, shape, style);
  }
  return x;
}

Tensor Transformer(const Scope& root, Tensor planes, const NetworkShape& shape,
                   Activation activation, bool dense_embedding, EncoderStyle style) {
  const int depth = std::max((root / "encoder").Count(shape.encoders), 1);
  style.branch_scale = std::pow(2 * static_cast<float>(depth), -0.25f);
  if (dense_embedding) style.epsilon = kCoarseEpsilon;

  const Scope embedding = root / "embedding";
  Tensor x = planes;
  LinearOptions first;
  if ((root / "residual").Has(shape.blocks > 0)) {
    x = ResidualTower(root, planes, shape, activation);
  } else {
    x = Join(planes, dense_embedding
                         ? DensePositionCode(embedding / "position", planes, shape.dense_position)
                         : MapOfMoves(*root.builder));
    first.input_scales = PlaneBalance();
  }
  x = Activate(activation, Linear(embedding / "dense", x, shape.channels, first));
  if (dense_embedding) x = LayerNorm(embedding / "norm1", x, style.epsilon);
  if ((embedding / "gates/scales").Has(true) && (embedding / "gates/shifts").Has(true)) {
    x = ScaleAndShift(embedding / "gates", x);
  }
  if (dense_embedding) x = AddFeedForward(embedding, x, shape, style);
  if (shape.smolgen > 0) DrawLinear(root / "smolgen", shape.smolgen, kSquarePairs, kUnbiased);
  return Encoders(root / "encoder", x, shape, style);
}

}  // namespace salvo
