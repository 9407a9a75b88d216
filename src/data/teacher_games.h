// Training games that a UCI engine plays against itself, labelling each position as it goes.
//
// A search spends most of its visits on positions that no good game reaches. So the moves are
// drawn from the teacher's several lines, and some from all the legal ones. A detour labels the
// position after such a move without playing it, so that the game stays level.
#pragma once

#include "data/conversion.h"

namespace salvo {

struct TeacherGameOptions {
  int64_t games = 0;
  int64_t seed = 1;
  // In level positions, over many games.
  float random_move_share = 0.04f;
  float detour_share = 0;                // Of the positions that are not yet decided.
  std::vector<chess::PgnGame> openings;  // Each game leaves one of these at a random ply.
};

// A game depends only on the seed and its number, and one that the folder holds is not played.
absl::Status PlayTeacherGames(const TeacherGameOptions& games, const LabelOptions& options,
                              RecordFolder& folder, const std::stop_token& stop);

}  // namespace salvo
