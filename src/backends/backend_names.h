// The table of backends, and which of them each name that a user may give stands for.
#pragma once

#include <deque>
#include <span>

#include "backends/backend_kind.h"

namespace salvo {

// Those that `auto` tries come first, from the likeliest to be best.
std::span<const BackendKind* const> BackendKinds();
// Null if none has that name.
const BackendKind* FindBackendKind(std::string_view name);
// With `auto`, and the names of lc0's backends that stand for one of ours.
std::vector<std::string> BackendNames();

// Whether the name leaves the choice to the groups in its options, or else to Salvo.
bool IsOpenName(const std::string& name);

struct BackendChoice {
  std::deque<const BackendKind*> kinds;  // To try in turn. Empty for an unknown name.
  bool takes_fastest = false;            // Whether timing them may change that order.
};
BackendChoice ChoiceFor(const std::string& name);

}  // namespace salvo
