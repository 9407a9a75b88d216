#include "uci/engine_options.h"

#include "uci/ignored_options.h"
#include "uci/search_options.h"

namespace salvo {

void DeclareBackendOptions(OptionSet& options, BackendRequest& backend,
                           std::vector<std::string> backend_names) {
  options.Add({"weights", "WeightsFile", 'w'}, backend.weights,
              "The network, an lc0 .pb.gz or .pb file. <autodiscover> takes the newest one beside "
              "the program or in lc0's data folders, or else <built in>, which is Salvo's own.");
  options.Add(
      {"backend", "Backend", 'b'}, backend.backend, std::move(backend_names),
      "What evaluates positions. auto takes the first of tensor-core, cudnn-fp16, cudnn "
      "and cpu that works, or trivial if the weights are empty. The names of lc0's backends "
      "select the nearest of these.");
  options.Add({"backend-opts", "BackendOptions", 'o'}, backend.options,
              "The backend's own options, as key=value,key=value.");
  options.Add(
      {"threads", "Threads", 't'}, backend.threads, 0, 128,
      "Search threads, which is also how many cores the cpu backend uses. 0 uses them all.");
}

void DeclareEngineOptions(OptionSet& options, EngineOptions& engine,
                          std::vector<std::string> backend_names) {
  DeclareBackendOptions(options, engine.backend, std::move(backend_names));
  SearchOptions& search = engine.search;

  options.Add({"minibatch-size", "MinibatchSize"}, search.minibatch_size, 0, 1024,
              "The most positions evaluated at once. 0 follows the search's size and the backend.");
  options.Add({"max-prefetch", "MaxPrefetch"}, search.max_prefetch, 0, 1024,
              "Tops small batches up to this size with likely positions, where the backend makes "
              "that nearly free.");
  options.Add({"nncache", "NNCacheSize"}, engine.cache_entries, 0, 999'999'999,
              "Evaluations to remember, at 64 bytes each.");
  for (const Option::Names& names : {Option::Names{"ramlimit-mb", "RamLimitMb"}, {"", "Hash"}}) {
    options.Add(names, engine.ram_limit_mb, 0, 100'000'000,
                "Megabytes for the search graph and the cache together. At the limit the search "
                "forgets old lines and goes on. 0 is half the memory.");
  }

  options.Add({"cache-history-length", "CacheHistoryLength"}, engine.evaluator.cache_history_length,
              0, 7, "Earlier plies that must agree for positions to share a cache entry.");
  options.Add({"syzygy-paths", "SyzygyPath", 's'}, engine.syzygy_path,
              "Folders of Syzygy tablebases, separated by colons.");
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
