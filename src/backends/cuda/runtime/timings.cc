#include "backends/cuda/runtime/timings.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "backends/startup_cache.h"
#include "base/status_macros.h"

namespace salvo::cuda {
namespace {

constexpr char kTimingsKind[] = "gpu-timings";

}  // namespace

Timings::Timings(const Settings& settings, const DeviceInfo& device)
    : captures_(settings.graph_capture) {
  const std::string card =
      absl::StrCat(device.name, " ", device.multiprocessors, " ", device.driver_version, " ",
                   CUDA_VERSION, " ", device.kernel_capability, " ", captures_);
  key_ = Fingerprint(std::as_bytes(std::span(card)), 0);
  if (settings.retune) return;
  const std::string entry = Recall(kTimingsKind, key_).value_or("");
  for (const absl::string_view line : absl::StrSplit(entry, '\n')) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(line, '\t');
    if (double seconds = 0; absl::SimpleAtod(parts.second, &seconds))
      seconds_[parts.first] = seconds;
  }
}

absl::StatusOr<double> Timings::Seconds(const std::string& name, CUstream stream,
                                        const Enqueue& enqueue) {
  if (const auto known = seconds_.find(name); known != seconds_.end()) return known->second;
  ASSIGN_OR_RETURN(const double seconds, Measure(stream, enqueue));
  has_news_ = true;
  return seconds_[name] = seconds;
}

void Timings::Save() {
  if (!std::exchange(has_news_, false)) return;
  std::string entry;
  for (const auto& [name, seconds] : seconds_) absl::StrAppend(&entry, name, "\t", seconds, "\n");
  Remember(kTimingsKind, key_, std::as_bytes(std::span(entry)));
}

absl::StatusOr<double> Timings::Measure(CUstream stream, const Enqueue& enqueue) const {
  constexpr int kRepeats = 3;
  Enqueue repeat = [&] {
    absl::Status status;
    for (int i = 0; i < kRepeats; ++i) status.Update(enqueue());
    return status;
  };
  ASSIGN_OR_RETURN(const Event start, NewEvent(/*timed=*/true));
  ASSIGN_OR_RETURN(const Event end, NewEvent(/*timed=*/true));
  RETURN_IF_ERROR(enqueue());
  // Outside a graph, a short kernel's time would be that of the processor launching it.
  GraphExec graph;
  if (captures_) {
    ASSIGN_OR_RETURN(graph, Capture(stream, repeat));
    RETURN_IF_ERROR(Check(driver().cuGraphUpload(graph.get(), stream), "preparing a graph"));
    repeat = [&] { return Replay(graph, stream); };
  }
  RETURN_IF_ERROR(Record(start, stream));
  RETURN_IF_ERROR(repeat());
  RETURN_IF_ERROR(Record(end, stream));
  ASSIGN_OR_RETURN(const double seconds, SecondsBetween(start, end));
  return seconds / kRepeats;
}

}  // namespace salvo::cuda
