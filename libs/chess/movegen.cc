#include "chess/movegen.h"

#include "base/assert.h"
#include "chess/attacks.h"

namespace chess {
namespace {

// The generator hands whole sets of moves to a sink, which lists or counts them.
struct Lister {
  void Add(Square from, Bitboard targets, Move::Kind kind = Move::kPlain) {
    for (const Square to : Squares(targets)) *next++ = Move(from, to, kind);
  }
  void AddPawnMoves(int step, Bitboard targets) {
    for (const Square to : Squares(targets)) *next++ = Move(to - step, to);
  }
  void AddPromotions(int step, Bitboard targets) {
    for (const Square to : Squares(targets)) {
      for (const PieceType piece : {kQueen, kRook, kBishop, kKnight}) {
        *next++ = Move::Promotion(to - step, to, piece);
      }
    }
  }

  Move* next;
};

struct Counter {
  void Add(Square /*from*/, Bitboard targets, Move::Kind /*kind*/ = Move::kPlain) {
    count += Count(targets);
  }
  void AddPawnMoves(int /*step*/, Bitboard targets) { count += Count(targets); }
  void AddPromotions(int /*step*/, Bitboard targets) { count += 4 * Count(targets); }

  int count = 0;
};

template <Color kUs, typename Sink>
class Generator {
 public:
  Generator(const Position& position, Sink sink)
      : position_(position),
        sink_(sink),
        ours_(position.pieces(kUs)),
        theirs_(position.pieces(kThem)),
        occupied_(position.occupied()),
        king_(position.king(kUs)) {}

  Sink Run() {
    FindChecksAndPins();
    AddKingMoves();
    if (HasSeveral(checkers_)) return sink_;
    // A single check must be captured or blocked.
    const Bitboard targets = checkers_ ? checkers_ | Between(king_, Lowest(checkers_)) : ~ours_;
    AddPawnMoves(targets);
    AddPieceMoves(targets);
    return sink_;
  }

 private:
  static constexpr Color kThem = Opponent(kUs);
  static constexpr int kForward = PawnStep(kUs);

  void FindChecksAndPins() {
    checkers_ = (PawnAttacks(kUs, Bit(king_)) & position_.pieces(kThem, kPawn)) |
                (KnightAttacks(king_) & position_.pieces(kThem, kKnight));
    diagonal_pins_ = TraceToKing(BishopAttacks(king_, theirs_) & position_.diagonal_sliders());
    straight_pins_ = TraceToKing(RookAttacks(king_, theirs_) & position_.straight_sliders());
  }

  // Notes which of the sliders give check, and returns the lines along which the others pin.
  Bitboard TraceToKing(Bitboard sliders) {
    Bitboard pins = 0;
    for (const Square slider : Squares(sliders & theirs_)) {
      const Bitboard line = Between(king_, slider);
      if (!(line & ours_)) {
        checkers_ |= Bit(slider);
      } else if (!HasSeveral(line & ours_)) {
        pins |= line | Bit(slider);
      }
    }
    return pins;
  }

  // The king does not block a slider from the squares behind it.
  Bitboard AttackedSquares() const {
    const Bitboard blockers = occupied_ ^ Bit(king_);
    Bitboard attacked =
        PawnAttacks(kThem, position_.pieces(kThem, kPawn)) | KingAttacks(position_.king(kThem));
    for (const Square from : Squares(position_.pieces(kThem, kKnight))) {
      attacked |= KnightAttacks(from);
    }
    for (const Square from : Squares(theirs_ & position_.diagonal_sliders())) {
      attacked |= BishopAttacks(from, blockers);
    }
    for (const Square from : Squares(theirs_ & position_.straight_sliders())) {
      attacked |= RookAttacks(from, blockers);
    }
    return attacked;
  }

  void AddKingMoves() {
    const Bitboard attacked = AttackedSquares();
    sink_.Add(king_, KingAttacks(king_) & ~ours_ & ~attacked);
    if (checkers_) return;
    // In Chess960 the rook may be all that shields the king's destination, and is then pinned.
    for (const Square rook : Squares(position_.castling_rooks() & ours_ & ~straight_pins_)) {
      const Move move(king_, rook, Move::kCastling);
      const Bitboard king_path = Between(king_, move.castled_king()) | Bit(move.castled_king());
      const Bitboard rook_path = Between(rook, move.castled_rook()) | Bit(move.castled_rook());
      const Bitboard others = occupied_ ^ Bit(king_) ^ Bit(rook);
      if (!((king_path | rook_path) & others) && !(king_path & attacked)) {
        sink_.Add(king_, Bit(rook), Move::kCastling);
      }
    }
  }

  void AddPawnMoves(Bitboard targets) {
    // A pinned pawn may move only along the line of its pin.
    const Bitboard pawns = position_.pieces(kUs, kPawn);
    const Bitboard free = pawns & ~(diagonal_pins_ | straight_pins_);
    const Bitboard single =
        (Shift(free, kForward) | (Shift(pawns & straight_pins_, kForward) & straight_pins_)) &
        ~occupied_;
    const Bitboard twice = Shift(single & RankMask(RelativeRank(kUs, 2)), kForward) & ~occupied_;
    const Bitboard pinned = pawns & diagonal_pins_;
    const Bitboard west = WestAttacks(kUs, free) | (WestAttacks(kUs, pinned) & diagonal_pins_);
    const Bitboard east = EastAttacks(kUs, free) | (EastAttacks(kUs, pinned) & diagonal_pins_);

    AddAdvances(kForward, single & targets);
    sink_.AddPawnMoves(2 * kForward, twice & targets);
    AddAdvances(kForward - 1, west & theirs_ & targets);
    AddAdvances(kForward + 1, east & theirs_ & targets);
    if (position_.en_passant() == kNoSquare) return;
    for (const Square from : Squares(position_.EnPassantCapturers())) {
      sink_.Add(from, Bit(position_.en_passant()), Move::kEnPassant);
    }
  }

  void AddAdvances(int step, Bitboard targets) {
    constexpr Bitboard kLastRank = RankMask(RelativeRank(kUs, 7));
    sink_.AddPawnMoves(step, targets & ~kLastRank);
    sink_.AddPromotions(step, targets & kLastRank);
  }

  void AddPieceMoves(Bitboard targets) {
    const Bitboard unpinned = ~(diagonal_pins_ | straight_pins_);
    for (const Square from : Squares(position_.pieces(kUs, kKnight) & unpinned)) {
      sink_.Add(from, KnightAttacks(from) & targets);
    }
    for (const Square from : Squares(ours_ & position_.diagonal_sliders() & ~straight_pins_)) {
      const Bitboard allowed = Contains(diagonal_pins_, from) ? diagonal_pins_ & targets : targets;
      sink_.Add(from, BishopAttacks(from, occupied_) & allowed);
    }
    for (const Square from : Squares(ours_ & position_.straight_sliders() & ~diagonal_pins_)) {
      const Bitboard allowed = Contains(straight_pins_, from) ? straight_pins_ & targets : targets;
      sink_.Add(from, RookAttacks(from, occupied_) & allowed);
    }
  }

  const Position& position_;
  Sink sink_;
  Bitboard ours_;
  Bitboard theirs_;
  Bitboard occupied_;
  Square king_;
  Bitboard checkers_ = 0;
  Bitboard diagonal_pins_ = 0;
  Bitboard straight_pins_ = 0;
};

template <typename Sink>
[[gnu::flatten]] Sink Generate(const Position& position, Sink sink) {
  return position.side_to_move() == kWhite ? Generator<kWhite, Sink>(position, sink).Run()
                                           : Generator<kBlack, Sink>(position, sink).Run();
}

}  // namespace

LegalMoves::LegalMoves(const Position& position) {
  size_ = static_cast<int>(Generate(position, Lister{moves_.data()}).next - moves_.data());
  SALVO_ASSERT(size_ <= kCapacity);
}

int CountLegalMoves(const Position& position) { return Generate(position, Counter{}).count; }

}  // namespace chess
