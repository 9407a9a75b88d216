#include "search/options/engine_options.h"

#include "search/options/search_options.h"

namespace salvo {
namespace {

// lc0's options for parts of its search that Salvo's does not have.
void DeclareIgnoredOptions(OptionSet& options) {
  constexpr int kMany = 100'000;
  options.AddIgnored({"sticky-endgames", "StickyEndgames"}, true);
  options.AddIgnored({"time-manager", "TimeManager"}, std::string("legacy"));
  options.AddIgnored({"strict-uci-timing", "StrictTiming"}, false);
  options.AddIgnored({"max-collision-events", "MaxCollisionEvents"}, 917, 1, 65'536);
  options.AddIgnored({"max-collision-visits", "MaxCollisionVisits"}, 80'000, 1, 100'000'000);
  options.AddIgnored({"max-collision-visits-scaling-start", "MaxCollisionVisitsScalingStart"}, 28,
                     1, kMany);
  options.AddIgnored({"max-collision-visits-scaling-end", "MaxCollisionVisitsScalingEnd"}, 145'000,
                     0, 100'000'000);
  options.AddIgnored({"max-collision-visits-scaling-power", "MaxCollisionVisitsScalingPower"},
                     1.25f, 0.01f, 100.0f);
  options.AddIgnored({"out-of-order-eval", "OutOfOrderEval"}, true);
  options.AddIgnored({"max-out-of-order-evals-factor", "MaxOutOfOrderEvalsFactor"}, 2.4f, 0.0f,
                     100.0f);
  options.AddIgnored({"max-concurrent-searchers", "MaxConcurrentSearchers"}, 1, 0, 128);
  options.AddIgnored({"task-workers", "TaskWorkers"}, -1, -1, 128);
  options.AddIgnored({"minimum-processing-work", "MinimumProcessingWork"}, 20, 2, kMany);
  options.AddIgnored({"minimum-picking-work", "MinimumPickingWork"}, 1, 1, kMany);
  options.AddIgnored({"minimum-remaining-picking-work", "MinimumRemainingPickingWork"}, 20, 0,
                     kMany);
  options.AddIgnored({"minimum-per-task-processing", "MinimumPerTaskProcessing"}, 8, 1, kMany);
  options.AddIgnored({"idling-minimum-work", "IdlingMinimumWork"}, 0, 0, 10'000);
  options.AddIgnored({"thread-idling-threshold", "ThreadIdlingThreshold"}, 1, 0, 128);
  options.AddIgnored({"search-spin-backoff", "SearchSpinBackoff"}, false);
  options.AddIgnored({"solid-tree-threshold", "SolidTreeThreshold"}, 100, 1, 2'000'000'000);
  options.AddIgnored({"garbage-collection-delay", "GarbageCollectionDelay"}, 10.0f, 0.0f, 100.0f);
}

}  // namespace

void DeclareBackendOptions(OptionSet& options, BackendRequest& backend,
                           std::vector<std::string> backend_names) {
  options.Add({"weights", "WeightsFile", 'w'}, backend.weights,
              "The network, an lc0 .pb.gz or .pb file. <autodiscover> takes the newest one beside "
              "the program or in lc0's data folders, or else <built in>, which is Salvo's own.");
  DeclareDeviceOptions(options, backend, std::move(backend_names));
}

void DeclareDeviceOptions(OptionSet& options, BackendRequest& backend,
                          std::vector<std::string> backend_names) {
  options.Add({"backend", "Backend", 'b'}, backend.backend, std::move(backend_names),
              "What evaluates positions. auto takes the fastest "
              "that works, or trivial if the weights are empty. The names of lc0's backends "
              "select the nearest of these.");
  options.Add({"backend-opts", "BackendOptions", 'o'}, backend.options,
              "The backend's own options, as key=value,key=value.");
  options
      .Add({"threads", "Threads", 't'}, backend.threads, 0, 128,
           "Search threads, which is also how many cores the cpu backend uses. 0 uses them all.")
      .FreeOnResume();
}

void DeclareEngineOptions(OptionSet& options, EngineOptions& engine,
                          std::vector<std::string> backend_names) {
  DeclareBackendOptions(options, engine.backend, std::move(backend_names));
  SearchOptions& search = engine.search;

  options.Add({"minibatch-size", "MinibatchSize"}, search.minibatch_size, 0, 1024,
              "The most positions evaluated at once, which a search reaches as it grows. 0 takes "
              "the backend's best size.");
  options.Add({"max-prefetch", "MaxPrefetch"}, search.max_prefetch, 0, 1024,
              "Tops small batches up to this size with likely positions, where the backend makes "
              "that nearly free.");
  options
      .Add({"nncache", "NNCacheSize"}, engine.cache_entries, 0, 999'999'999,
           "Evaluations to remember, at 64 bytes each.")
      .FreeOnResume();
  for (const Option::Names& names : {Option::Names{"ramlimit-mb", "RamLimitMb"}, {"", "Hash"}}) {
    options
        .Add(names, engine.ram_limit_mb, 0, 100'000'000,
             "Megabytes for the search graph and the cache together. At the limit the search "
             "forgets old lines and goes on. 0 is half the memory.")
        .FreeOnResume();
  }

  options.Add({"cache-history-length", "CacheHistoryLength"}, engine.evaluator.cache_history_length,
              0, 7, "Earlier plies that must agree for positions to share a cache entry.");
  options.Add({"syzygy-paths", "SyzygyPath", 's'}, engine.syzygy_path,
              "Folders of Syzygy tablebases, separated by colons (semicolons on Windows).");
  options.Add({"policy-softmax-temp", "PolicyTemperature"}, engine.evaluator.policy_temperature,
              0.1f, 10, "Higher values flatten the network's move probabilities.");
  options.AddEnum({"history-fill", "HistoryFill"}, engine.evaluator.history_fill,
                  {"no", "fen_only", "always"},
                  "Whether to invent earlier positions for the network. fen_only does so except "
                  "from the standard start.");
  DeclareSearchOptions(options, search);
  DeclareIgnoredOptions(options);
}

}  // namespace salvo
