// Parsers for the arguments of UCI's commands. Keywords may be in any case.
#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "chess/game.h"
#include "neural/backend_loader.h"
#include "search/limits.h"

namespace salvo {

// "startpos" or "fen FEN", either followed by "moves ...".
absl::StatusOr<chess::Game> ParsePosition(const std::string& arguments, bool chess960,
                                          const Notifier& notify);

struct GoCommand {
  Limits limits;
  std::optional<int64_t> perft_depth;
  absl::Status fault;  // The first argument that was ignored.
};

// Every `go` must be answered, so this keeps what it understands. If that leaves nothing to end
// the search, it is limited to one node.
GoCommand ParseGo(const std::string& arguments, const chess::Position& position,
                  const Notifier& notify);

struct SetOptionCommand {
  std::string name;
  std::string value;  // Byte for byte, but trimmed.
};

absl::StatusOr<SetOptionCommand> ParseSetOption(const std::string& arguments);

}  // namespace salvo
