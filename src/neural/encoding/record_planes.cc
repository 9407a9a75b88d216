#include "neural/encoding/record_planes.h"

#include <algorithm>

#include "chess/movegen.h"
#include "neural/encoding/policy_index.h"

namespace salvo {

using lczero::TrainingRecord;

// A record keeps a plane that marks only the first or last rank as that rank's byte.
constexpr int kLastRankShift = 56;

Orientation DescribePosition(const chess::Game& game, const InputFormat& format, HistoryFill fill,
                             TrainingRecord& record) {
  Planes planes;
  const Orientation orientation = EncodePlanes(game, format, fill, planes);
  const auto& masks = planes.masks;
  record.input_format = format.number;
  for (int i = 0; i < kHistoryPlanes; ++i) record.planes[i] = chess::FlipFiles(masks[i]);
  for (int right = 0; right < 4; ++right) {
    record.castling[right] = format.castling_by_rook ? masks[kCastlingPlane + right % 2] >>
                                                           (right < 2 ? 0 : kLastRankShift)
                                                     : masks[kCastlingPlane + right] & 1;
  }
  record.side_or_en_passant =
      format.canonical ? masks[kEnPassantPlane] >> kLastRankShift : masks[kEnPassantPlane] & 1;
  record.clock = std::min(game.position().halfmove_clock(), UINT8_MAX);
  record.flags = orientation.transform;
  if (format.canonical && orientation.black_to_move) record.flags |= TrainingRecord::kBlackToMove;

  const chess::LegalMoves moves(game.position());
  std::array<uint16_t, chess::LegalMoves::kCapacity> indices;
  PolicyIndices(moves, orientation, indices.data());
  record.probabilities.fill(-1);
  for (int i = 0; i < moves.size(); ++i) record.probabilities[indices[i]] = 0;
  return orientation;
}

Planes PlanesOf(const TrainingRecord& record, const InputFormat& format) {
  Planes planes{};
  auto& masks = planes.masks;
  for (int i = 0; i < kHistoryPlanes; ++i) masks[i] = chess::FlipFiles(record.planes[i]);
  for (int right = 0; right < 4; ++right) {
    if (format.castling_by_rook) {
      masks[kCastlingPlane + right % 2] |= uint64_t{record.castling[right]}
                                           << (right < 2 ? 0 : kLastRankShift);
    } else {
      masks[kCastlingPlane + right] = FullIf(record.castling[right] != 0);
    }
  }
  masks[kEnPassantPlane] = format.canonical ? uint64_t{record.side_or_en_passant} << kLastRankShift
                                            : FullIf(record.side_or_en_passant != 0);
  masks[kClockPlane] = masks[kOnesPlane] = chess::kAllSquares;
  masks[kColorPlane] = FullIf(format.shows_color && (record.flags & TrainingRecord::kBlackToMove));
  planes.clock = format.ClockValue(record.clock);
  return planes;
}

}  // namespace salvo
