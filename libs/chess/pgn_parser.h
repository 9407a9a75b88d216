// Turns the text of one PGN game into its tags, moves and annotations.
#pragma once

#include "absl/status/statusor.h"
#include "base/notifier.h"
#include "chess/game_text.h"
#include "chess/pgn.h"

namespace chess {

// These bound the memory and time that one game can take. No real game comes near them.
inline constexpr size_t kMaxPgnPlies = 20'000;
inline constexpr size_t kMaxPgnTags = 256;
inline constexpr int kMaxPgnNesting = 256;

// The moves of variations are kept as text, and not checked. Errors and notices name the game, the
// line and the cause. Any number of threads may call it at once.
absl::StatusOr<PgnGame> ParsePgn(const GameText& text,
                                 const salvo::Notifier& notify = salvo::IgnoreNotice);

// Only the tags before the moves, which is many times quicker. Faults are left for ParsePgn.
PgnGame ParsePgnTags(const GameText& text);

}  // namespace chess
