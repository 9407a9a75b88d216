// Lets tensors that are never needed together share memory. Inference and training both plan with
// it, once, before anything runs.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "graph/graph.h"

namespace graph {

// An Address is however a device names memory: a pointer, an offset or a number.
template <typename Address>
class MemoryPlanner {
 public:
  // Once nothing holds a lease, its memory is handed out again. It must not outlive the planner.
  using Lease = std::shared_ptr<const Address>;

  // `allocate` gives new memory of a size, in any unit.
  explicit MemoryPlanner(std::function<Address(size_t)> allocate)
      : allocate_(std::move(allocate)) {}

  Lease Take(size_t size) {
    std::vector<Address>& free = free_[size];
    if (free.empty()) free.push_back(allocate_(size));
    const auto* const address = new Address(free.back());
    free.pop_back();
    return Lease(address, [&free](const Address* released) {
      free.push_back(*released);
      delete released;
    });
  }

  // An address for each tensor of a graph whose nodes run in order. No node writes where it reads.
  // A node of size 0 is not stored: its readers use its inputs instead, so these last as it would.
  std::vector<Address> Place(const Graph& graph, std::span<const size_t> sizes) {
    const std::vector<std::vector<TensorId>> readers = graph.Readers();
    std::vector<std::vector<Lease>> held(graph.size());
    std::vector<Address> addresses(graph.size());
    for (TensorId id = 0; id < graph.size(); ++id) {
      if (sizes[id] > 0) addresses[id] = *held[id].emplace_back(Take(sizes[id]));
      for (const TensorId input : graph.nodes[id].inputs) {
        if (sizes[id] == 0) held[id].insert(held[id].end(), held[input].begin(), held[input].end());
        if (readers[input].back() == id) held[input].clear();
      }
    }
    return addresses;
  }

 private:
  std::function<Address(size_t)> allocate_;
  // By size. The one that was released last is taken first, as it is likeliest to be cached.
  std::map<size_t, std::vector<Address>> free_;
};

}  // namespace graph
