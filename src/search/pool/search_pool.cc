#include "search/pool/search_pool.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/status_macros.h"
#include "search/pool/shared_batch.h"
#include "search/rules/root_tablebases.h"
#include "system/machine.h"

namespace salvo {

// In each round every search asks for its next leaves, and then every search takes its answers.
class SearchPool::Worker {
 public:
  Worker(SearchPool& pool, int slots, size_t graph_bytes, JobSource source)
      : pool_(pool), graph_bytes_(graph_bytes), source_(std::move(source)), slots_(slots) {
    for (Player& player : pool.players_) {
      SharedBatch& batch = batches_.emplace_back(*player.backend, slots, player.simulated);
      for (Slot& slot : slots_)
        slot.evaluators.emplace_back(batch, player.cache, player.options.evaluator);
    }
  }

  absl::Status Run(const std::atomic<bool>& failed) {
    for (bool busy = true; busy && !failed;) {
      if (pool_.stop_.stop_requested()) return Stop();
      for (Slot& slot : slots_) RETURN_IF_ERROR(Ask(slot));
      busy = false;
      for (Slot& slot : slots_) {
        if (slot.job) RETURN_IF_ERROR(Collect(slot));
        if (slot.job) slot.job->OnProgress(*slot.search);
        busy = busy || slot.job;
      }
    }
    return absl::OkStatus();
  }

 private:
  struct Slot {
    std::unique_ptr<SearchJob> job;
    SearchJob::Order order{};
    std::deque<Evaluator> evaluators;  // By player.
    std::array<std::unique_ptr<NodeStore>, 2> graphs;
    std::optional<Search> search;
    bool started = false;
    double device_ms = 0;  // What the search's batches would have taken on a simulated device.
  };

  absl::Status Stop() {
    for (Slot& slot : slots_) {
      if (slot.job) slot.job->OnStop(*slot.search);
    }
    return absl::CancelledError("interrupted");
  }

  // Leaves the slot with something to collect, or without a job.
  absl::Status Ask(Slot& slot) {
    std::optional<Report> report;
    if (slot.job) {
      if (GoesOn(slot)) return absl::OkStatus();
      report = MakeReport(*slot.search, slot.order.lines, slot.order.random);
      report->elapsed = Clock::now() - slot.order.limits.start;
      slot.search.reset();
      if (slot.evaluators[slot.order.player].TakeFaultCount() > 0)
        return absl::InternalError("the network's output is not finite");
    }
    for (;; slot.job.reset(), report.reset()) {
      if (!slot.job && !(slot.job = source_())) return absl::OkStatus();
      ASSIGN_OR_RETURN(const std::optional<SearchJob::Order> order,
                       slot.job->Continue(report ? &*report : nullptr));
      if (order) return Begin(slot, *order, /*new_job=*/!report);
    }
  }

  const SimulatedDevice& DeviceOf(const Slot& slot) const {
    return pool_.players_[slot.order.player].simulated;
  }

  // On a simulated clock, it also shrinks the next batch so as to end in time.
  bool FitsNextBatch(Slot& slot) const {
    const Limits& limits = slot.order.limits;
    if (!limits.move_time) return true;
    if (!DeviceOf(slot).is_on()) return Clock::now() - limits.start < *limits.move_time;
    const auto visits = static_cast<double>(slot.search->progress().new_nodes);
    const int positions =
        DeviceOf(slot).PositionsWithin(static_cast<double>(limits.move_time->count()) -
                                       slot.device_ms - visits * SimulatedDevice::kVisitMs);
    slot.search->LimitBatchSize(positions);
    return positions > 0;
  }

  bool GoesOn(Slot& slot) const {
    if (slot.search->done() || !FitsNextBatch(slot)) return false;
    Minibatch& minibatch = slot.search->minibatch(0);
    if (!slot.search->Gather(minibatch)) return false;
    if (const int size = minibatch.request().size(); size > 0) {
      slot.device_ms += DeviceOf(slot).MillisecondsFor(size);
      minibatch.request().Submit({});
    }
    return true;
  }

  absl::Status Begin(Slot& slot, const SearchJob::Order& order, bool new_job) {
    for (const std::unique_ptr<NodeStore>& graph : slot.graphs) {
      if (graph && (new_job || (graph == slot.graphs[order.graph] && !order.keeps_graph)))
        graph->Clear();
    }
    std::unique_ptr<NodeStore>& graph = slot.graphs[order.graph];
    if (!graph) {
      ASSIGN_OR_RETURN(graph, NodeStore::Create(graph_bytes_));
    }
    slot.order = order;
    slot.started = false;
    slot.device_ms = DeviceOf(slot).MillisecondsFor(1);
    slot.search.emplace(*order.game, order.limits, *order.options,
                        Search::Resources{*graph, slot.evaluators[order.player], *order.random,
                                          pool_.tablebases()});
    return slot.search->SubmitRoot(1);
  }

  static absl::Status Collect(Slot& slot) {
    if (!std::exchange(slot.started, true)) return slot.search->Start(1);
    Minibatch& minibatch = slot.search->minibatch(0);
    if (minibatch.request().size() > 0) RETURN_IF_ERROR(minibatch.request().Await());
    slot.search->Finish(minibatch, /*evaluated=*/true);
    return absl::OkStatus();
  }

  SearchPool& pool_;
  size_t graph_bytes_;
  JobSource source_;
  std::deque<SharedBatch> batches_;  // By player.
  std::deque<Slot> slots_;
};

absl::StatusOr<int> SearchPool::AddPlayer(const EngineOptions& options,
                                          const SimulatedDevice& simulated) {
  std::shared_ptr<Backend> backend;
  for (int i = 0; i < std::ssize(players_); ++i) {
    if (players_[i].options.backend != options.backend) continue;
    // On a simulated clock, what one player has paid for must not be free to another.
    const bool may_share = !simulated.is_on() && !players_[i].simulated.is_on();
    if (may_share && players_[i].options.evaluator == options.evaluator) return i;
    backend = players_[i].backend;
  }
  if (!backend) {
    ASSIGN_OR_RETURN(backend, loader_(options.backend, notify_));
  }
  if (players_.empty()) tablebases_ = OpenTablebases(options.syzygy_path, notify_);
  const size_t most_slots = MemoryBudget(options.ram_limit_mb) / 4 / Cache::kSlotBytes;
  ASSIGN_OR_RETURN(Cache cache, Cache::Create(std::min<size_t>(options.cache_entries, most_slots)));
  players_.push_back({options, backend, std::move(cache), simulated});
  return static_cast<int>(players_.size()) - 1;
}

absl::Status SearchPool::Run(int parallelism, int64_t nodes, const JobSource& source,
                             int most_jobs) {
  const EngineOptions& options = players_[0].options;
  int threads = options.backend.threads > 0 ? options.backend.threads : traits(0).threads;
  // A search on a simulated device fills a batch by itself.
  if (parallelism == 0 && players_[0].simulated.is_on()) parallelism = threads;
  if (parallelism == 0)
    parallelism = threads * std::min(traits(0).best_batch, 256) * static_cast<int>(players_.size());
  parallelism = std::min(parallelism, most_jobs);
  threads = std::min(threads, parallelism);
  // A root has an edge for each of its moves.
  constexpr size_t kSmallestGraph = 1 << 19;
  const size_t share = MemoryBudget(options.ram_limit_mb) / 2 / parallelism;
  const size_t graph_bytes = std::max(kSmallestGraph, std::min<size_t>(nodes, share / 256) * 256);

  std::mutex mutex;
  bool exhausted = false;
  const JobSource guarded = [&]() -> std::unique_ptr<SearchJob> {
    const std::lock_guard lock(mutex);
    std::unique_ptr<SearchJob> job = exhausted ? nullptr : source();
    exhausted = !job;
    return job;
  };
  std::atomic<bool> failed = false;
  return InParallel(threads, [&](int i) {
    absl::Status status =
        Worker(*this, (parallelism + i) / threads, graph_bytes, guarded).Run(failed);
    if (!status.ok()) failed = true;
    return status;
  });
}

}  // namespace salvo
