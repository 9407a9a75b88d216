// The user at the keyboard: Ctrl-C, and whether anyone watches the standard error.
#pragma once

#include <stop_token>

namespace salvo {

// From here on, Ctrl-C and SIGTERM only request a stop through the token. A second Ctrl-C ends the
// process. Signals belong to the whole process, so only a program's own commands call this.
std::stop_token CatchInterrupts();

bool StandardErrorIsTerminal();

}  // namespace salvo
