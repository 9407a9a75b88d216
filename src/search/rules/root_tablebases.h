// What the tablebases say of the game's own position.
#pragma once

#include "neural/backend_loader.h"
#include "search/rules/root.h"

namespace salvo {

// If the game's position is in the tables, gives each move its result, and allows only those
// requested moves that keep the best one. With DTZ they also make progress, and `fast` allows only
// those that make the most. Returns what is left for the search to do with the tables.
TableUse FilterByTablebases(const chess::Tablebases& tablebases, const chess::Game& game, bool fast,
                            std::span<RootMove> moves);

// Says what it found. Null if there are no folders.
std::unique_ptr<chess::Tablebases> OpenTablebases(const std::string& folders,
                                                  const Notifier& notify);

}  // namespace salvo
