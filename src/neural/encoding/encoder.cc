#include "neural/encoding/encoder.h"

#include <algorithm>
#include <functional>

#include "chess/fen.h"

namespace salvo {
namespace {

using chess::Bitboard;
using chess::Color;
using chess::Position;

// With the king on the diagonal, the first set that the flip changes decides.
bool FlipMakesSmaller(const Position& position, Orientation orientation) {
  for (const Bitboard set : {position.occupied(), position.pieces(position.side_to_move()),
                             position.pieces(chess::kKing), position.pieces(chess::kQueen),
                             position.pieces(chess::kRook), position.pieces(chess::kKnight),
                             position.pieces(chess::kBishop)}) {
    const Bitboard turned = orientation.Turn(set);
    if (const Bitboard flipped = chess::FlipAntiDiagonal(turned); flipped != turned) {
      return flipped < turned;
    }
  }
  return false;
}

// How many positions to make up before the game's first. An en passant square always implies one.
int InventedPositions(const Position& start, HistoryFill fill) {
  if (fill == HistoryFill::kNo) return start.en_passant() != chess::kNoSquare ? 1 : 0;
  const bool standard = start.key() == chess::StartPosition().key();
  return fill == HistoryFill::kFenOnly && standard ? 0 : kHistorySlots;
}

// Plies below 0 are invented: the start, with a pawn that has just advanced two ranks put back.
void EncodeSlot(const chess::Game& game, int ply, uint64_t* masks, auto turn) {
  const Position& position = game.ply(std::max(ply, 0)).position;
  const Color us = game.position().side_to_move();
  const Bitboard ours = turn(position.pieces(us));
  for (int type = 0; type < chess::kPieceTypes; ++type) {
    const Bitboard pieces = turn(position.pieces(static_cast<chess::PieceType>(type)));
    masks[type] = pieces & ours;
    masks[chess::kPieceTypes + type] = pieces & ~ours;
  }
  masks[kPiecePlanes] = FullIf(ply > 0 && IsRepetitionForNetwork(game, ply));
  if (const chess::Square passed = position.en_passant(); ply < 0 && passed != chess::kNoSquare) {
    masks[position.side_to_move() == us ? chess::kPieceTypes : 0] ^=
        turn(chess::Bit(passed - 8) | chess::Bit(passed + 8));
  }
}

// Returns how many slots it filled.
int EncodeHistory(const chess::Game& game, const InputFormat& format, HistoryFill fill,
                  uint64_t* masks, auto turn) {
  const int now = game.length();
  const bool invents = now < kHistorySlots && !format.repetitions_only;
  const int oldest = invents ? -InventedPositions(game.ply(0).position, fill) : 0;
  int slots = 0;
  for (int ply = now; ply >= oldest && slots < kHistorySlots; --ply) {
    const Position& position = game.ply(std::max(ply, 0)).position;
    if (format.canonical && ply != now &&
        (position.castling_rooks() != game.position().castling_rooks() ||
         position.en_passant() != chess::kNoSquare)) {
      break;
    }
    if (!format.repetitions_only || ply == now || IsRepetitionForNetwork(game, ply)) {
      EncodeSlot(game, ply, masks + kPlanesPerPly * slots++, turn);
    }
    if (format.canonical && position.halfmove_clock() == 0) break;
  }
  return slots;
}

void EncodeCastling(const Position& position, const InputFormat& format, Orientation orientation,
                    uint64_t* masks) {
  for (const chess::Square rook : chess::Squares(position.castling_rooks())) {
    const Color owner = chess::RankOf(rook) == 0 ? chess::kWhite : chess::kBlack;
    const int wing = rook > position.king(owner) ? 1 : 0;
    if (format.castling_by_rook) {
      masks[wing] |= orientation.Turn(chess::Bit(rook));
    } else {
      masks[owner == position.side_to_move() ? wing : 2 + wing] = chess::kAllSquares;
    }
  }
}

}  // namespace

Orientation OrientationOf(const Position& position, const InputFormat& format) {
  Orientation orientation{.black_to_move = position.side_to_move() == chess::kBlack};
  if (!format.canonical || position.castling_rooks()) return orientation;
  const auto king = [&] { return orientation.TurnSquare(position.king(position.side_to_move())); };
  if (chess::FileOf(king()) <= 3) orientation.transform |= Orientation::kFlipFiles;
  if (position.pieces(chess::kPawn)) return orientation;
  if (chess::RankOf(king()) >= 4) orientation.transform |= Orientation::kFlipRanks;
  const int diagonal = chess::RankOf(king()) + chess::FileOf(king());
  if (diagonal > 7 || (diagonal == 7 && FlipMakesSmaller(position, orientation))) {
    orientation.transform |= Orientation::kFlipDiagonal;
  }
  return orientation;
}

bool IsRepetitionForNetwork(const chess::Game& game, int ply) {
  const chess::Game::Ply& now = game.ply(ply);
  if (now.repetitions != 1) return now.repetitions > 1;
  return game.ply(ply - now.cycle).position.en_passant() == chess::kNoSquare;
}

Orientation EncodePlanes(const chess::Game& game, const InputFormat& format, HistoryFill fill,
                         Planes& planes) {
  const Position& position = game.position();
  const Orientation orientation = OrientationOf(position, format);
  uint64_t* masks = planes.masks.data();

  // The two usual turns get loops of their own, which have no branches.
  const auto history = [&](auto turn) { return EncodeHistory(game, format, fill, masks, turn); };
  int slots = 0;
  if (orientation.transform != 0) {
    slots = history([orientation](Bitboard set) { return orientation.Turn(set); });
  } else if (orientation.black_to_move) {
    slots = history([](Bitboard set) { return chess::FlipRanks(set); });
  } else {
    slots = history(std::identity());
  }
  const int filled = kPlanesPerPly * slots;
  std::fill(masks + filled, masks + kInputPlanes, 0);

  EncodeCastling(position, format, orientation, masks + kCastlingPlane);
  if (!format.canonical) {
    masks[kEnPassantPlane] = FullIf(orientation.black_to_move);
  } else if (position.en_passant() != chess::kNoSquare) {
    const int file = chess::FileOf(orientation.TurnSquare(position.en_passant()));
    masks[kEnPassantPlane] = chess::Bit(chess::MakeSquare(file, 7));
  }
  masks[kClockPlane] = chess::kAllSquares;
  planes.clock = format.ClockValue(position.halfmove_clock());
  masks[kColorPlane] = FullIf(format.shows_color && orientation.black_to_move);
  masks[kOnesPlane] = chess::kAllSquares;
  return orientation;
}

}  // namespace salvo
