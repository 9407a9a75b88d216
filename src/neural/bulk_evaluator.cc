#include "neural/bulk_evaluator.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/parallel.h"
#include "base/status_macros.h"

namespace salvo {

absl::Status BulkEvaluator::Run(const Work& work, const std::stop_token& stop) {
  const BackendTraits& traits = backend_.traits();
  const size_t size = traits.best_batch;
  const size_t slots_each = traits.batches_in_flight;
  const size_t batches = (work.count + size - 1) / size;
  const size_t threads = std::min<size_t>(traits.threads, (batches + slots_each - 1) / slots_each);
  slots_.resize(std::max(slots_.size(), threads * slots_each));
  for (Slot& slot : slots_) {
    if (slot.batch && slot.batch->queries().size() >= size) continue;
    ASSIGN_OR_RETURN(slot.batch, backend_.NewBatch(static_cast<int>(size)));
  }

  std::atomic<size_t> next = 0;
  return InParallel(static_cast<int>(threads), [&](int thread) {
    const std::span<Slot> own = std::span(slots_).subspan(thread * slots_each, slots_each);
    absl::Status status;
    for (size_t turn = 0; status.ok(); ++turn) {
      const size_t first = next.fetch_add(size);
      if (first >= work.count) break;
      Slot& slot = own[turn % slots_each];
      status = stop.stop_requested() ? absl::CancelledError("interrupted") : Collect(slot, work);
      if (status.ok()) status = Submit(slot, work, first, std::min(size, work.count - first));
    }
    if (!status.ok()) next = work.count;
    for (Slot& slot : own) status.Update(Collect(slot, work));
    return status;
  });
}

absl::Status BulkEvaluator::Submit(Slot& slot, const Work& work, size_t first, size_t size) {
  for (size_t i = 0; i < size; ++i)
    RETURN_IF_ERROR(work.write(first + i, slot.batch->queries()[i]));
  slot.first = first;
  slot.size = size;
  slot.batch->Submit(static_cast<int>(size), {});
  return absl::OkStatus();
}

absl::Status BulkEvaluator::Collect(Slot& slot, const Work& work) {
  const size_t size = std::exchange(slot.size, 0);
  if (size > 0) RETURN_IF_ERROR(slot.batch->Await());
  for (size_t i = 0; i < size; ++i)
    RETURN_IF_ERROR(work.read(slot.first + i, slot.batch->queries()[i], slot.batch->answers()[i]));
  return absl::OkStatus();
}

}  // namespace salvo
