// The user at the keyboard: Ctrl-C, and the standard streams.
#pragma once

#include <stop_token>

#include "absl/functional/function_ref.h"

namespace salvo {

// From here on, Ctrl-C and SIGTERM only request a stop through the token. A second Ctrl-C ends the
// process. Signals belong to the whole process, so only a program's own commands call this.
std::stop_token CatchInterrupts();

// Runs a program's command with every write to std::cout checked. The first that fails is named on
// the standard error. It stops a command that catches interrupts as Ctrl-C would, and ends any
// other at once with status 1. Returns false if a write failed.
bool RunWithCheckedOutput(absl::FunctionRef<void()> command);

bool StandardOutputIsTerminal();
bool StandardErrorIsTerminal();

}  // namespace salvo
