#include "neural/models/transformer.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "neural/encoding/policy_index.h"
#include "neural/models/residual_tower.h"

namespace salvo {
namespace {

constexpr float kCoarseEpsilon = 1e-3f;

// For each square: -1 for itself, and 1 for the squares that a queen or knight could reach.
TensorId MapOfMoves(GraphBuilder& graph) {
  std::vector<float> map(size_t{kSquares} * kSquares);
  for (const chess::Move move : PolicyMoves()) map[move.from() * kSquares + move.to()] = 1;
  for (int square = 0; square < kSquares; ++square) map[square * kSquares + square] = -1;
  return graph.Constant(std::move(map), {kSquares, kSquares});
}

// For each square, something learnt from all the pieces on the board.
TensorId DensePositionCode(GraphBuilder& graph) {
  const TensorId pieces = graph.Reshape(graph.Input(kPlanesPerPly - 1), 1);
  return graph.Reshape(graph.Linear("embedding/position", pieces), kSquares);
}

TensorId SquareFeatures(GraphBuilder& graph, Activation activation, bool dense_embedding) {
  if (graph.Has("residual")) return ResidualTower(graph, activation);
  const TensorId planes = graph.Input();
  return graph.Join(planes, dense_embedding ? DensePositionCode(graph) : MapOfMoves(graph));
}

// A bias for each head and pair of squares, from a summary of the whole board.
TensorId Smolgen(GraphBuilder& graph, const std::string& scope, TensorId x,
                 const EncoderStyle& style) {
  x = graph.Reshape(graph.Linear(scope + "/compress", x), 1);
  for (const char* layer : {"1", "2"}) {
    x = graph.Activate(style.smolgen_activation, graph.Linear(scope + "/dense" + layer, x));
    x = graph.LayerNorm(scope + "/norm" + layer, x, kCoarseEpsilon);
  }
  return graph.Linear("smolgen", graph.Reshape(x, style.heads));
}

TensorId SelfAttention(GraphBuilder& graph, const std::string& scope, TensorId x,
                       const EncoderStyle& style) {
  graph.Require(!graph.Has(scope + "/relative"), "relative position encodings are not supported");
  std::optional<TensorId> bias;
  if (graph.Has(scope + "/smolgen")) bias = Smolgen(graph, scope + "/smolgen", x, style);
  std::vector<TensorId> inputs;
  for (const char* part : {"/q", "/k", "/v"}) inputs.push_back(graph.Linear(scope + part, x));
  if (bias) inputs.push_back(*bias);
  return graph.Linear(scope + "/out", graph.Attention(std::move(inputs), style.heads));
}

TensorId AddFeedForward(GraphBuilder& graph, const std::string& scope, TensorId x,
                        const EncoderStyle& style) {
  TensorId y = graph.Activate(style.ffn_activation, graph.Linear(scope + "/ffn/dense1", x));
  y = graph.Linear(scope + "/ffn/dense2", y);
  return graph.LayerNorm(scope + "/norm2", graph.Add(y, x, style.branch_scale), style.epsilon);
}

}  // namespace

TensorId Encoders(GraphBuilder& graph, const std::string& scope, TensorId x,
                  const EncoderStyle& style) {
  for (int index = 0, count = graph.Count(scope); index < count; ++index) {
    const std::string encoder = absl::StrCat(scope, "/", index);
    const TensorId y = SelfAttention(graph, encoder + "/attention", x, style);
    x = graph.LayerNorm(encoder + "/norm1", graph.Add(y, x, style.branch_scale), style.epsilon);
    x = AddFeedForward(graph, encoder, x, style);
  }
  return x;
}

TensorId Transformer(GraphBuilder& graph, Activation activation, bool dense_embedding,
                     EncoderStyle style) {
  const int depth = std::max(graph.Count("encoder"), 1);
  style.branch_scale = std::pow(2 * static_cast<float>(depth), -0.25f);
  if (dense_embedding) style.epsilon = kCoarseEpsilon;

  TensorId x = SquareFeatures(graph, activation, dense_embedding);
  x = graph.Activate(activation, graph.Linear("embedding/dense", x));
  if (dense_embedding) x = graph.LayerNorm("embedding/norm1", x, style.epsilon);
  x = graph.SquareGatesIfPresent("embedding/gates", x);
  if (dense_embedding) x = AddFeedForward(graph, "embedding", x, style);
  return Encoders(graph, "encoder", x, style);
}

}  // namespace salvo
