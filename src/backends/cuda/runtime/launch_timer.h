// Finds where a batch's time goes, by putting events around each kernel and library call.
#pragma once

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "backends/cuda/runtime/runtime.h"
#include "neural/backend.h"

namespace salvo::cuda {

class LaunchTimer {
 public:
  // Every launch goes through this. It costs nothing unless a timer is watching the thread.
  static absl::Status Around(CUstream stream, absl::FunctionRef<std::string()> name,
                             absl::FunctionRef<absl::Status()> launch);
  // Graphs would hide their launches from it.
  static bool IsWatching();

  // Times what `enqueue` launches.
  absl::Status Watch(absl::FunctionRef<absl::Status()> enqueue);
  // Waits for those launches, adds them to the trace, and forgets them.
  absl::Status MoveInto(Trace& trace);

 private:
  struct Timed {
    std::string name;
    Event start;
    Event end;
  };

  std::vector<Timed> launches_;
};

}  // namespace salvo::cuda
