#include "training/examples.h"

#include <algorithm>
#include <random>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "chess/fen.h"
#include "chess/movegen.h"
#include "neural/encoding/policy_index.h"
#include "neural/encoding/record_planes.h"
#include "neural/models/network.h"

namespace salvo {
namespace {

constexpr float kClockUnit = 100;  // In plies.

// The oldest records give illegal moves a probability of 0, so the moves come from the board. The
// side to move is taken for White, and the one move that may be missed, en passant, has a share of
// its own if it matters.
void MarkLegalMoves(const Planes& planes, std::array<float, kPolicySize>& probabilities) {
  chess::Position position;
  for (int plane = 0; plane < 2 * chess::kPieceTypes; ++plane) {
    const bool pawns = plane % chess::kPieceTypes == chess::kPawn;
    const chess::Bitboard barred =
        position.occupied() | (pawns ? chess::RankMask(0) | chess::RankMask(7) : 0);
    for (const chess::Square square : chess::Squares(planes.masks[plane] & ~barred)) {
      position.Put(static_cast<chess::Color>(plane / chess::kPieceTypes),
                   static_cast<chess::PieceType>(plane % chess::kPieceTypes), square);
    }
  }
  for (const chess::Color color : {chess::kWhite, chess::kBlack}) {
    if (chess::Count(position.pieces(color, chess::kKing)) != 1 ||
        chess::Count(position.pieces(color)) > 16)
      return;
  }
  // Such records are never of Chess960, so castling needs the king on e1 and a rook in a corner.
  const chess::Bitboard corners =
      (planes.masks[kCastlingPlane] & 1) | (planes.masks[kCastlingPlane + 1] & 0x80);
  position.SetState({.castling_rooks = position.king(chess::kWhite) == 4
                                           ? corners & position.pieces(chess::kWhite, chess::kRook)
                                           : 0});
  const chess::LegalMoves moves(position);
  std::vector<uint16_t> indices(moves.size());
  PolicyIndices(moves, {}, indices.data());
  std::ranges::replace(probabilities, 0.0f, -1.0f);
  for (const uint16_t index : indices) probabilities[index] = std::max(probabilities[index], 0.0f);
}

// False if there are too many.
bool ListMoves(const std::array<float, kPolicySize>& probabilities, Example& example) {
  example.move_count = 0;
  for (int index = 0; index < kPolicySize; ++index) {
    if (probabilities[index] < 0) continue;
    if (example.move_count == kMaxMoves) return false;
    example.policy_indices[example.move_count] = index;
    example.shares[example.move_count++] =
        static_cast<uint16_t>(std::min(probabilities[index], 1.0f) * Example::kWholeShare);
  }
  return true;
}

absl::Status ScaleClockWeights(lczero::NetworkFile& file, float factor) {
  ASSIGN_OR_RETURN(const Network network, BuildNetwork(file));
  if (network.traits.input.clock_in_hundreds) return absl::OkStatus();
  const graph::Graph& graph = network.graph;
  for (graph::TensorId id = 0; id < graph.size(); ++id) {
    if (!graph.At<graph::op::Linear>(id)) continue;
    // The first layer reads the planes, with or without more channels after them.
    const graph::TensorId x = graph.InputOf(id);
    if ((graph.At<graph::op::Join>(x) ? graph.InputOf(x) : x) != graph::Graph::kInput) continue;
    const auto& parameter = *graph.At<graph::op::Parameter>(graph.InputOf(id, 1));
    const auto [outputs, inputs, taps] = parameter.dimensions;
    std::vector<float>& weights = file.tensors.at(parameter.name);
    for (size_t i = 0; i < weights.size(); ++i) {
      if (i / taps % inputs == kClockPlane) weights[i] *= factor;
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ToExample(const lczero::TrainingRecord& record, const InputFormat& format,
                       float q_ratio, Example& example) {
  if (record.input_format != static_cast<uint32_t>(format.number)) {
    return absl::InvalidArgumentError(absl::StrCat("its input format is ", record.input_format,
                                                   ", and the network's is ", format.number));
  }
  example.planes = PlanesOf(record, format);
  example.planes.clock = static_cast<float>(record.clock) / kClockUnit;
  if (!ListMoves(record.probabilities, example)) {
    std::array<float, kPolicySize> probabilities = record.probabilities;
    if (record.version < 5) MarkLegalMoves(example.planes, probabilities);
    if (!ListMoves(probabilities, example))
      return absl::DataLossError("a record has over 255 legal moves");
  }
  if (std::none_of(example.shares, example.shares + example.move_count, std::identity())) {
    return absl::DataLossError("a record gives no move a probability");
  }
  // Records have the search's estimate from version 4 on, and the plies left from version 5.
  const float ratio = record.version < 4 ? 0 : q_ratio;
  // A network with a scalar value never expects a draw, which a WDL head must not learn.
  const bool scalar = record.best_d == 0 && !(record.flags & lczero::TrainingRecord::kProven);
  constexpr float kLevelDrawRate = 0.37f;  // An assumption, for a position with a Q of 0.
  const float best_d =
      scalar ? kLevelDrawRate * (1 - record.best_q * record.best_q) : record.best_d;
  example.q = std::lerp(record.result_q, record.best_q, ratio);
  example.d = std::clamp(std::lerp(record.result_d, best_d, ratio), 0.0f,
                         std::max(1 - std::abs(example.q), 0.0f));
  example.plies_left = record.version < 5 ? -1 : record.plies_left;
  return absl::OkStatus();
}

void Mirror(Example& example) {
  static const std::array<uint16_t, kPolicySize> mirrored = [] {
    std::array<uint16_t, kPolicySize> indices{};
    PolicyIndices(PolicyMoves(), {.transform = Orientation::kFlipFiles}, indices.data());
    return indices;
  }();
  const std::span<uint64_t> masks = example.planes.masks;
  if (std::ranges::any_of(masks.subspan(kCastlingPlane, 4), std::identity())) return;
  for (uint64_t& mask : masks.first(kHistoryPlanes)) mask = chess::FlipFiles(mask);
  for (uint16_t& index : std::span(example.policy_indices).first(example.move_count))
    index = mirrored[index];
}

std::vector<Example> SampleExamples(int count, const InputFormat& format) {
  std::mt19937 random(1);
  std::uniform_real_distribution<float> unit;
  std::vector<Example> examples(count);
  chess::Game game(chess::StartPosition());
  for (Example& example : examples) {
    // With a promotion now and then.
    const bool promotes = random() % 3 == 0;
    do {
      if (promotes || game.ending() != chess::Ending::kNone) {
        game = chess::Game(
            promotes ? chess::ParseFen("1n2k1r1/P4P2/8/8/8/8/2p3p1/3RK2R b").value().position
                     : chess::StartPosition());
      }
      const chess::LegalMoves moves(game.position());
      game.Play(moves[static_cast<int>(random() % moves.size())]);
    } while (game.ending() != chess::Ending::kNone);
    lczero::TrainingRecord record;
    DescribePosition(game, format, HistoryFill::kAlways, record);
    for (float& share : record.probabilities)
      share = share < 0 ? share : 0.01f + std::pow(unit(random), 4.0f);
    record.result_q = 1.6f * unit(random) - 0.8f;
    record.result_d = 0.2f * unit(random);
    record.plies_left = 80 * unit(random);
    ToExample(record, format, 0, example).IgnoreError();
  }
  return examples;
}

absl::Status AdaptToTraining(lczero::NetworkFile& file) {
  return ScaleClockWeights(file, kClockUnit);
}
absl::Status AdaptToPlay(lczero::NetworkFile& file) {
  return ScaleClockWeights(file, 1 / kClockUnit);
}

}  // namespace salvo
