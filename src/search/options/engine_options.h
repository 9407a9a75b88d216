// All the settings of an engine, and their declarations as flags and UCI options.
#pragma once

#include <string>
#include <vector>

#include "neural/backend_loader.h"
#include "neural/evaluator.h"
#include "options/option_set.h"
#include "search/options/search_options.h"

namespace salvo {

struct EngineOptions {
  BackendRequest backend;
  EvaluatorOptions evaluator;
  SearchOptions search;
  std::string syzygy_path;
  int cache_entries = 2'000'000;
  int ram_limit_mb = 0;    // For the graph and the cache together; 0 for half the memory.
  int64_t node_limit = 0;  // For every search; 0 for none.
  bool one_ply = false;    // Every search gives each move one visit.
  bool limit_strength = false;
  int elo = 1400;
};

// All of the request but its weights.
void DeclareDeviceOptions(OptionSet& options, BackendRequest& backend,
                          std::vector<std::string> backend_names);

void DeclareBackendOptions(OptionSet& options, BackendRequest& backend,
                           std::vector<std::string> backend_names);

// Includes the backend's options and the search's.
void DeclareEngineOptions(OptionSet& options, EngineOptions& engine,
                          std::vector<std::string> backend_names);

}  // namespace salvo
