#include "backends/race.h"

#include <future>

#include "absl/strings/str_format.h"
#include "backends/startup_cache.h"
#include "base/status_macros.h"
#include "base/stopwatch.h"
#include "neural/sample_batches.h"

namespace salvo {
namespace {

// Evaluations a second, with as many batches in flight as a search would have.
absl::StatusOr<double> RateOf(Backend& backend) {
  constexpr double kSeconds = 0.3;  // Long enough to tell backends 10% apart.
  const BackendTraits& traits = backend.traits();
  ASSIGN_OR_RETURN(const double seconds, TimeBatch(backend, traits.best_batch, 1));
  const int feeders = traits.threads * traits.batches_in_flight;
  const int rounds = static_cast<int>(kSeconds / seconds / traits.batches_in_flight) + 1;
  const Stopwatch stopwatch;
  std::vector<std::future<absl::StatusOr<double>>> results(feeders);
  for (auto& result : results) {
    result =
        std::async(std::launch::async, TimeBatch, std::ref(backend), traits.best_batch, rounds);
  }
  for (auto& result : results) RETURN_IF_ERROR(result.get().status());
  return 1.0 * feeders * rounds * traits.best_batch / stopwatch.seconds();
}

}  // namespace

const BackendKind* Race(std::span<const BackendKind* const> contenders,
                        const std::string& circumstances,
                        const std::function<MadeBackend(const BackendKind&)>& make,
                        const Notifier& notify) {
  const uint64_t key = Fingerprint(circumstances, 0);
  const std::string remembered = Recall("race", key).value_or("");
  for (const BackendKind* kind : contenders) {
    if (!remembered.starts_with(absl::StrFormat("%s, ", kind->name))) continue;
    notify("Choosing " + remembered + ", as timed at an earlier start");
    return kind;
  }

  notify("Timing the backends with this network, which later starts will not need to");
  const BackendKind* winner = nullptr;
  double best_rate = 0;
  std::string table;
  bool may_pass = false;
  for (const BackendKind* kind : contenders) {
    // One at a time, as a card may not hold two.
    const MadeBackend backend = make(*kind);
    const absl::StatusOr<double> rate = backend.ok() ? RateOf(**backend) : backend.status();
    if (!rate.ok()) {
      notify(absl::StrFormat("Not using %s: %s", kind->name, rate.status().message()));
      may_pass = may_pass || absl::IsResourceExhausted(rate.status());
      continue;
    }
    absl::StrAppendFormat(&table, "%s%s %.0f", table.empty() ? "" : ", ", kind->name, *rate);
    if (*rate > best_rate) winner = kind;
    best_rate = std::max(best_rate, *rate);
  }
  if (!winner) return nullptr;
  const std::string verdict =
      absl::StrFormat("%s, the fastest in evaluations a second (%s)", winner->name, table);
  // Another program may have had the card's memory.
  if (!may_pass) Remember("race", key, std::as_bytes(std::span(verdict)));
  notify("Choosing " + verdict);
  return winner;
}

}  // namespace salvo
