#include "backends/cuda/runtime/launch_timer.h"

#include "base/status_macros.h"

namespace salvo::cuda {
namespace {

thread_local LaunchTimer* watching_timer = nullptr;

}  // namespace

absl::Status LaunchTimer::Around(CUstream stream, absl::FunctionRef<std::string()> name,
                                 absl::FunctionRef<absl::Status()> launch) {
  if (!watching_timer) return launch();
  ASSIGN_OR_RETURN(Event start, NewEvent(/*timed=*/true));
  ASSIGN_OR_RETURN(Event end, NewEvent(/*timed=*/true));
  RETURN_IF_ERROR(Record(start, stream));
  RETURN_IF_ERROR(launch());
  RETURN_IF_ERROR(Record(end, stream));
  watching_timer->launches_.push_back({name(), std::move(start), std::move(end)});
  return absl::OkStatus();
}

bool LaunchTimer::IsWatching() { return watching_timer != nullptr; }

absl::Status LaunchTimer::Watch(absl::FunctionRef<absl::Status()> enqueue) {
  watching_timer = this;
  absl::Status status = enqueue();
  watching_timer = nullptr;
  return status;
}

absl::Status LaunchTimer::MoveInto(Trace& trace) {
  for (const Timed& launch : std::exchange(launches_, {})) {
    ASSIGN_OR_RETURN(const double seconds, SecondsBetween(launch.start, launch.end));
    trace.kernels[launch.name].seconds += seconds;
    ++trace.kernels[launch.name].launches;
  }
  return absl::OkStatus();
}

}  // namespace salvo::cuda
