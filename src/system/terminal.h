#pragma once

namespace salvo {

// From here on, Ctrl-C and SIGTERM only make Interrupted true. A second Ctrl-C ends the process.
void CatchInterrupts();
bool Interrupted();

bool StandardErrorIsTerminal();

}  // namespace salvo
