// The score of a match, and the Elo that it implies.
#pragma once

#include <array>
#include <optional>

#include "chess/types.h"
#include "selfplay/sprt.h"
#include "system/cluster.h"

namespace salvo {

struct EloEstimate {
  double elo;
  double error;  // Half the width of the 95% interval.
};

// From the first player's point of view.
struct Standings {
  enum Result { kWin, kDraw, kLoss };

  // The outcome is for White.
  void Add(chess::Color first_player, int outcome) {
    ++results[first_player][1 - (first_player == chess::kWhite ? outcome : -outcome)];
  }
  void SumOver(Cluster& cluster);

  double count(Result result) const { return results[0][result] + results[1][result]; }
  double games() const { return count(kWin) + count(kDraw) + count(kLoss); }
  double score() const { return (count(kWin) + count(kDraw) / 2) / games(); }
  // A score of all or nothing is taken to be half a game short of it.
  EloEstimate Elo() const;
  // That the first player is the stronger. Nothing without a decisive game.
  std::optional<double> Likelihood() const;

  std::array<std::array<double, 3>, 2> results{};  // By the first player's colour.
  // Only of the games played now, and not of those found in the folder.
  double nodes = 0;
  double moves = 0;
  std::optional<Sprt> sprt{};
};

}  // namespace salvo
