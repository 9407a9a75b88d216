#include "search/engine.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/status_macros.h"
#include "runs/settings.h"
#include "search/rules/limited_strength.h"
#include "search/rules/root_tablebases.h"
#include "system/machine.h"

namespace salvo {
namespace {

constexpr size_t kSmallestLimit = size_t{16} << 20;
// Left out of the limit, so that with a small network the whole process keeps it.
constexpr size_t kProgramBytes = size_t{24} << 20;
// The batches of all threads may take an eighth of the budget, and always this much, which is
// enough for a GPU under the tiny `Hash` that GUIs set by default.
constexpr size_t kLeastBatchBytes = size_t{8} << 20;

bool IsSameButForThreads(BackendRequest a, const BackendRequest& b) {
  a.threads = b.threads;
  return a == b;
}

// By its contents and its heads. Whichever device runs a network, its values mean the same.
std::string NameOfNetwork(const BackendRequest& request, const BackendTraits& traits) {
  const std::string options = absl::StrReplaceAll(absl::AsciiStrToLower(request.options),
                                                  {{" ", ""}, {"'", ""}, {"\"", ""}});
  const absl::StatusOr<Setting> file = NetworkSetting(request.weights);
  if (traits.network.multiply_adds == 0 || !file.ok())
    return absl::StrCat("backend ", traits.description, options.empty() ? "" : " with ", options);
  std::string name = "a network of " + (file->contents.empty() ? file->value : file->contents);
  for (const absl::string_view head : {"policy_head=", "value_head="}) {
    const size_t start = std::min(options.find(head.data()), options.size());
    const std::string choice = options.substr(start, options.find_first_of(",)", start) - start);
    if (!choice.empty()) absl::StrAppend(&name, ", ", choice);
  }
  return absl::StrCat(name, " (", std::filesystem::path(file->value).filename().string(), ")");
}

}  // namespace

size_t MemoryBudget(int ram_limit_mb) {
  static const size_t available = AvailableMemoryBytes();
  if (ram_limit_mb == 0) return available / 2;
  const size_t limit =
      std::max(kSmallestLimit, std::min(static_cast<size_t>(ram_limit_mb) << 20, available));
  return limit - std::min(kProgramBytes, limit / 2);
}

absl::Status Engine::Configure(const EngineOptions& asked) {
  StopSearch();
  const EngineOptions options = asked.limit_strength ? CalibratedOptions(asked) : asked;
  const EngineOptions before = std::exchange(options_, options);
  if (options.limit_strength && !before.limit_strength) {
    notify_(
        "UCI_LimitStrength plays with the built-in network on one core, without tablebases, "
        "and with its own settings for the search");
  }
  if (before.limit_strength && !options.limit_strength) {
    // The built-in network must not stand in for a named one that fails to load.
    ForgetGraph();
    evaluator_.reset();
    backend_.reset();
  }
  if (options.syzygy_path != before.syzygy_path) {
    ForgetGraph();
    tablebases_ = OpenTablebases(options.syzygy_path, notify_);
  }
  if (options.evaluator != before.evaluator) {
    EndSearch();
    evaluator_.reset();
    cache_.Clear();
    // The length of the cache's history changes only which evaluations are shared.
    EvaluatorOptions rest = before.evaluator;
    rest.cache_history_length = options.evaluator.cache_history_length;
    if (rest != options.evaluator) ForgetGraph();
  }
  absl::Status status = Load(options.backend);
  if (!backend_) return status;

  if (loaded_.threads != options.backend.threads) {
    EndSearch();
    evaluator_.reset();
    loaded_.threads = options.backend.threads;
    status.Update(backend_->SetThreads(loaded_.threads));
  }
  if (!evaluator_) evaluator_.emplace(*backend_, cache_, options.evaluator);
  const int largest = options_.search.largest_batch = LargestBatch();
  if (options.search.minibatch_size > largest &&
      (largest != before.search.largest_batch ||
       options.search.minibatch_size != before.search.minibatch_size)) {
    notify_(absl::StrCat("The memory limit leaves room for batches of only ", largest,
                         " on this many threads"));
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

absl::Status Engine::SaveGraph(const std::string& path) {
  if (!store_) return absl::FailedPreconditionError("there is no graph to save yet");
  if (!searching()) EndSearch();
  ASSIGN_OR_RETURN(const int64_t nodes, WriteGraphFile(path, Origin(), *store_));
  // The file has no cache. Without one, this engine goes on just as one that loads the file.
  if (!search_) cache_.Clear();
  notify_(absl::StrCat("Saved ", nodes, " positions to ", path));
  return absl::OkStatus();
}

absl::Status Engine::LoadGraph(const std::string& path) {
  if (!evaluator_) return absl::FailedPreconditionError("a graph needs its network to be loaded");
  EndSearch();
  RETURN_IF_ERROR(Allocate());
  ASSIGN_OR_RETURN(const LoadedNodes nodes, ReadGraphFile(path, Origin(), *store_));
  cache_.Clear();
  notify_(nodes.loaded == nodes.in_file
              ? absl::StrCat("Loaded ", nodes.loaded, " positions from ", path)
              : absl::StrCat("Loaded the most visited ", nodes.loaded, " of the ", nodes.in_file,
                             " positions in ", path, ": the memory limit has no room for more"));
  return absl::OkStatus();
}

GraphOrigin Engine::Origin() const {
  constexpr std::array kHistoryFills{"no", "fen_only", "always"};
  const auto tables = tablebases_ ? tablebases_->inventory() : chess::Tablebases::Inventory();
  return {absl::Utf8SafeCEscape(network_),
          absl::StrCat("PolicyTemperature ", options_.evaluator.policy_temperature),
          absl::StrCat("HistoryFill ",
                       kHistoryFills[static_cast<int>(options_.evaluator.history_fill)]),
          absl::StrCat("a SyzygyPath with ", tables.wdl_files, " WDL and ", tables.dtz_files,
                       " DTZ files")};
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
  if (options_.limit_strength) {
    // What a larger search has left would make the player stronger.
    ForgetGraph();
    PlayAtElo(options_.elo, game.position(), limits, search);
  }
  if (options_.one_ply) {
    ForgetGraph();
    // An unvisited move then beats every visited one, so each gets exactly one visit.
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

absl::Status Engine::Load(const BackendRequest& request) {
  if (backend_ && IsSameButForThreads(request, loaded_)) return absl::OkStatus();
  if (failed_ && IsSameButForThreads(request, failed_->request)) return failed_->status;
  EndSearch();
  absl::StatusOr<std::unique_ptr<Backend>> backend = loader_(request, notify_);
  if (!backend.ok()) {
    failed_ = {request, backend.status()};
    // A default must not stand in for a network that the user asked for.
    const bool was_named = backend_ && backend_->traits().network.multiply_adds > 0 &&
                           loaded_.weights != kDiscoverNetwork;
    if (was_named) return backend.status();
  }
  // Values from another network must not be mixed with new ones.
  ForgetGraph();
  cache_.Clear();
  evaluator_.reset();
  backend_ = backend.ok() ? *std::move(backend) : nullptr;
  loaded_ = request;
  if (!backend_) return failed_->status;
  failed_.reset();
  network_ = NameOfNetwork(request, backend_->traits());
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
  const size_t graph_bytes = budget - slots * Cache::kSlotBytes;
  if (store_ && store_->limit() == graph_bytes) return absl::OkStatus();
  EndSearch();
  if (store_ && store_->SetLimit(graph_bytes)) return absl::OkStatus();
  ForgetGraph();
  // With room for the whole budget, the graph survives any change in the cache's size.
  ASSIGN_OR_RETURN(store_, NodeStore::Create(budget));
  store_->SetLimit(graph_bytes);
  return absl::OkStatus();
}

int Engine::LargestBatch() const {
  const BackendTraits& traits = backend_->traits();
  const size_t threads = options_.backend.threads > 0 ? options_.backend.threads : traits.threads;
  const size_t bytes = std::max(MemoryBudget(options_.ram_limit_mb) / 8, kLeastBatchBytes);
  const size_t each = sizeof(Query) + sizeof(Answer) + sizeof(Evaluation);
  return static_cast<int>(
      std::clamp<size_t>(bytes / each / threads / traits.batches_in_flight, 1, INT32_MAX));
}

}  // namespace salvo
