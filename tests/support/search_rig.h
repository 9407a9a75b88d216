#pragma once

#include <gtest/gtest.h>

#include "backends/registry.h"
#include "search/control/workers.h"
#include "search/result/report.h"
#include "search/search.h"

namespace salvo {

// All that a search needs, with a backend that has no network.
struct SearchRig {
  explicit SearchRig(const char* backend_name = "random", const char* backend_options = "",
                     size_t graph_bytes = 64 << 20, size_t cache_slots = 100'000)
      : backend(LoadBackend({"", backend_name, backend_options}, [](const auto&) {}).value()),
        cache(Cache::Create(cache_slots).value()),
        store(NodeStore::Create(graph_bytes).value()) {}

  // Searches to the end, and reports every move with its line.
  Report Run(const chess::Game& game, const Limits& limits, int threads = 1) {
    Search search(game, limits, options, {*store, evaluator, random, tablebases});
    const int batches_each = backend->traits().batches_in_flight;
    EXPECT_EQ(search.Start(threads * batches_each), absl::OkStatus());
    std::atomic_flag ended;
    Workers workers(search, threads, batches_each, [&] {
      ended.test_and_set();
      ended.notify_all();
    });
    ended.wait(false);
    EXPECT_EQ(workers.Stop(), absl::OkStatus());
    return MakeReport(search, kMaxMoves, &random);
  }

  Report Run(const chess::Game& game, int64_t nodes, int threads = 1) {
    Limits limits;
    limits.nodes = nodes;
    return Run(game, limits, threads);
  }

  std::unique_ptr<Backend> backend;
  Cache cache;
  Evaluator evaluator{*backend, cache, {}};
  std::unique_ptr<NodeStore> store;
  SearchOptions options;
  std::mt19937 random{1};
  const chess::Tablebases* tablebases = nullptr;
};

}  // namespace salvo
