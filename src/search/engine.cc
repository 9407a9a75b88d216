#include "search/engine.h"

#include <algorithm>

#include "base/status_macros.h"
#include "search/rules/root_tablebases.h"
#include "system/machine.h"

namespace salvo {

size_t MemoryBudget(int ram_limit_mb) {
  constexpr size_t kSmallest = size_t{16} << 20;
  static const size_t available = AvailableMemoryBytes();
  if (ram_limit_mb == 0) return available / 2;
  const size_t limit =
      std::max(kSmallest, std::min(static_cast<size_t>(ram_limit_mb) << 20, available));
  // Left for the program itself, so that with a small network the whole process keeps the limit.
  return limit - std::min(size_t{24} << 20, limit / 2);
}

absl::Status Engine::Configure(const EngineOptions& options) {
  StopSearch();
  if (options.syzygy_path != options_.syzygy_path) {
    ForgetGraph();
    tablebases_ = OpenTablebases(options.syzygy_path, notify_);
  }
  // Values from another network, or another way of asking it, must not be mixed with new ones.
  if (options.evaluator != options_.evaluator) {
    EndSearch();
    evaluator_.reset();
  }
  options_ = options;
  absl::Status status;
  if (options.backend != loaded_ && options.backend != attempted_) {
    status = SwitchBackend(options.backend, notify_);
    if (!backend_) status.Update(SwitchBackend({"", "trivial", ""}, [](const std::string&) {}));
  }
  attempted_ = options.backend;
  if (!evaluator_ && backend_) {
    evaluator_ = std::make_unique<Evaluator>(*backend_, cache_, options.evaluator);
    cache_.Clear();
    ForgetGraph();
  }
  status.Update(Allocate());
  return status;
}

void Engine::NewGame() {
  ForgetGraph();
  Retry();
  cache_.Clear();
}

void Engine::ForgetGraph() {
  EndSearch();
  if (store_) janitor_ = std::jthread([store = std::move(store_)]() mutable { store.reset(); });
}

void Engine::StopSearch() {
  if (!search_) return;
  search_->Stop();
  search_->Wait();
}

void Engine::Go(const chess::Game& game, Limits limits, SearchListener& listener) {
  if (options_.node_limit > 0)
    limits.nodes = std::min(limits.nodes.value_or(INT64_MAX), options_.node_limit);
  SearchOptions search = options_.search;
  if (options_.one_ply) {
    ForgetGraph();
    search.minibatch_size = 1;
    search.at_root = {.fpu_strategy = FpuStrategy::kAbsolute, .fpu_value = 100};
    limits.nodes = 1 + (limits.search_moves.empty() ? chess::CountLegalMoves(game.position())
                                                    : std::ssize(limits.search_moves));
  }
  EndSearch();
  if (!evaluator_ || !Allocate().ok()) return listener.OnBestMove({}, {});
  const Search::Resources resources{*store_, *evaluator_, random_, tablebases_.get()};
  search_ = std::make_unique<Supervisor>(game, limits, search, options_.backend.threads, resources,
                                         listener);
}

absl::Status Engine::SwitchBackend(const BackendRequest& request, const Notifier& notify) {
  EndSearch();
  ASSIGN_OR_RETURN(std::unique_ptr<Backend> backend, loader_(request, notify));
  evaluator_.reset();
  backend_ = std::move(backend);
  loaded_ = request;
  return absl::OkStatus();
}

absl::Status Engine::Allocate() {
  const size_t budget = MemoryBudget(options_.ram_limit_mb);
  const size_t slots = std::min<size_t>(options_.cache_entries, budget / 4 / Cache::kSlotBytes);
  if (slots != cache_.slots()) {
    EndSearch();
    ASSIGN_OR_RETURN(cache_, Cache::Create(slots));
    cache_.Touch();
  }
  if (const size_t bytes = budget - slots * Cache::kSlotBytes; !store_ || bytes != graph_bytes_) {
    ForgetGraph();
    ASSIGN_OR_RETURN(store_, NodeStore::Create(bytes));
    graph_bytes_ = bytes;
  }
  return absl::OkStatus();
}

}  // namespace salvo
