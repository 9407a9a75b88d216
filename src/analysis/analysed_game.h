// A game with what the search found in each of its positions, and which moves were mistakes.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "chess/pgn.h"
#include "search/graph/proof.h"

namespace salvo {

// A line of play and what it leads to, for White.
struct Line {
  // As in "0.31", "#-2", or "#0" once the game is over.
  std::string Score() const;
  // The share of a point that it is worth to a club player.
  float ExpectedScore() const;

  std::vector<chess::Move> moves;  // Empty if there is no legal move.
  Value value;
  int centipawns = 0;
  std::optional<int> mate;  // In moves.
  Proof proof;              // For the side that starts the line.
};

struct Mistake {
  const char* name;
  const char* glyph;
  float least_loss;  // Of the expected score.
};

// The worst first. The losses are Lichess's, but that an inaccuracy's is raised from 0.05:
// just above that, a third of the marks were the search's errors and not the player's.
inline constexpr std::array<Mistake, 3> kMistakes{
    {{"Blunder", "$4", 0.15f}, {"Mistake", "$2", 0.1f}, {"Inaccuracy", "$6", 0.06f}}};

// How a review's reason starts.
inline constexpr const char* kAllowsMate = "Allows mate in ";
inline constexpr const char* kMissesMate = "Misses mate in ";
inline constexpr const char* kThrowsAway = "Throws away a ";

// A legal move, as an answer to "find the better move".
struct Choice {
  Line line;
  bool is_good = false;
  float human_chance = 0;
};

// How a move compares with the best of the others.
struct Review {
  static Review Of(const Line& played, const Line& better, chess::Color mover);

  bool finds_fault() const { return mistake || !reason.empty(); }

  Line better;
  float loss = 0;  // Of the expected score.
  int centipawn_loss = 0;
  const Mistake* mistake = nullptr;
  std::string reason;  // A sentence, if the move spoils a mate or an ending in the tablebases.
  std::vector<Choice> choices;        // Every legal move, if the fault is worth practising.
  std::optional<float> human_chance;  // Of any good choice.
};

// What the search found in a position.
struct Verdict {
  int64_t nodes = 0;
  std::vector<Line> lines;       // The best first. There is at least one.
  std::optional<Review> review;  // Of the move that was played from here.
};

struct AnalysedGame {
  explicit AnalysedGame(chess::PgnGame game);

  bool is_finished() const { return verdicts.size() == positions.size(); }

  chess::PgnGame pgn;
  // The start, and then after each move.
  std::vector<chess::Position> positions;
  // For each position or, if the analysis was interrupted, for the first few.
  std::vector<Verdict> verdicts;
};

}  // namespace salvo
