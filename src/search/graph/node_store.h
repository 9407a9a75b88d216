// Where the search graph's nodes and edges are kept, and found by their keys.
#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <span>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "search/graph/node.h"
#include "system/pages.h"

namespace salvo {

// A node whose lock is held, or none.
struct LockedNode {
  explicit operator bool() const { return node != nullptr; }
  Node* operator->() const { return node; }
  Node& operator*() const { return *node; }

  NodeId id = kNoNode;
  Node* node = nullptr;
  std::unique_lock<SpinLock> lock;
};

// The search graph's memory. Nothing is ever collected: once the store is full, a new node takes
// the place of one that has long gone unvisited. That needs no list of parents, because whoever
// follows an edge checks the key of the node that it leads to.
class NodeStore {
 public:
  // One thread's share of free memory.
  class Allocator {
    friend class NodeStore;
    static constexpr int kSizeClasses = 16;

    NodeId spare_ = kNoNode;
    NodeId free_nodes_ = kNoNode;  // Linked through `edges`.
    NodeId next_node_ = kNoNode;
    NodeId end_node_ = kNoNode;
    uint32_t next_edge_ = 0;
    uint32_t end_edge_ = 0;
    uint32_t recycled_ = 0;
    uint64_t random_ = 0;
    std::array<uint32_t, kSizeClasses> free_blocks_{};
  };

  static absl::StatusOr<std::unique_ptr<NodeStore>> Create(size_t max_bytes);

  // Forgets every node, in time that grows with their number. Not thread-safe.
  void Clear();

  // False, changing nothing, if that is more than it was created with or less than it now uses.
  // Not thread-safe.
  bool SetLimit(size_t max_bytes);
  size_t limit() const { return max_bytes_; }
  // Not thread-safe. The allocators live until Clear.
  Allocator& allocator(int index);
  // The root is never recycled. Not thread-safe.
  void SetRoot(NodeId root) { root_ = root; }
  // Past this many nodes the store recycles even if it has room, so that the positions a long game
  // leaves behind do not fill the memory.
  void SetWantedSize(uint64_t nodes) { wanted_size_.store(nodes, std::memory_order_relaxed); }

  LockedNode Lock(NodeId id) {
    SALVO_ASSERT(id != kNoNode && id < node_count_);
    return {id, &nodes()[id], std::unique_lock(nodes()[id].lock)};
  }
  // None unless the hinted node has that key.
  LockedNode LockIfKey(NodeId hint, uint64_t key);
  // None unless the graph has it. These two check a loaded node's moves against the position.
  LockedNode LockIfPresent(uint64_t key, const chess::Position& position);
  // A new node is kUnevaluated. None if every node is in use.
  LockedNode LockOrCreate(uint64_t key, const chess::Position& position, Allocator& allocator);
  void MarkVisited(Node& node) const {
    node.last_visit.store(epoch_.load(std::memory_order_relaxed), std::memory_order_relaxed);
  }

  std::span<Edge> EdgesOf(const Node& node) const {
    SALVO_ASSERT(node.lock.held());
    return {edges() + node.edges, node.edge_count};
  }
  // May move the node's edges. False if there is no room, though a root may pass the limit.
  bool AddEdge(Node& node, chess::Move move, Prior prior, Allocator& allocator,
               bool for_root = false);

  // For graph files. Every node's id is below `end_id`, and ages are in epochs.
  NodeId end_id() const { return node_count_; }
  uint8_t AgeOf(const Node& node) const { return epoch_ - node.last_visit; }
  static size_t BytesFor(const Node& node);
  // After Clear, and on one thread. False if there is no room.
  bool AddLoaded(const Node& saved, std::span<const Edge> opened, uint8_t age);
  // Must follow the last of them. A second node with the same key is dropped.
  void IndexLoaded();

  void PrefetchNode(NodeId id) const {
    __builtin_prefetch(&nodes()[id].key);
    __builtin_prefetch(&nodes()[id].lock);
  }

  void PrefetchIndex(uint64_t key);

  // Including an estimate for the index.
  size_t bytes_used() const;
  // Whether new nodes have to take the place of old ones.
  bool full() const { return bytes_used() >= max_bytes_ / 8 * 7; }

 private:
  // Lets the index hold bare ids and yet be searched by key.
  struct ByKey {
    using is_transparent = void;

    uint64_t Key(NodeId id) const { return nodes[id].key; }
    static uint64_t Key(uint64_t key) { return key; }
    size_t operator()(auto item) const { return Key(item); }
    bool operator()(auto a, auto b) const { return Key(a) == Key(b); }

    const Node* nodes;
  };

  struct alignas(64) Shard {
    explicit Shard(ByKey by_key) : ids(0, by_key, by_key) {}

    SpinLock lock;
    absl::flat_hash_set<NodeId, ByKey, ByKey> ids;
  };

  NodeStore(size_t max_bytes, Pages nodes, Pages edges);

  Node* nodes() const { return node_memory_.as<Node>(); }
  Edge* edges() const { return edge_memory_.as<Edge>(); }
  Shard& ShardOf(uint64_t key);

  NodeId TakeNode(Allocator& allocator);
  NodeId RecycleOldNode(Allocator& allocator);
  bool TryToFree(NodeId id, Allocator& allocator);
  void CountNewNodes(uint32_t count);
  uint32_t TakeBlock(int size_class, bool for_root, Allocator& allocator);
  uint32_t TakeFreeBlock(int size_class, bool may_split, Allocator& allocator) const;
  void AddFreeBlock(uint32_t block, int size_class, Allocator& allocator) const;
  void FreeBlock(const Node& node, Allocator& allocator) const;

  const size_t reserved_bytes_;
  size_t max_bytes_;
  Pages node_memory_;
  Pages edge_memory_;
  std::deque<Shard> shards_;
  std::deque<Allocator> allocators_;
  NodeId root_ = kNoNode;
  std::atomic<uint8_t> epoch_ = 0;
  // What follows changes often, so it has a cache line of its own. Index 0 is never handed out.
  alignas(64) std::atomic<uint32_t> node_count_ = 1;
  std::atomic<uint32_t> edge_count_ = 1;
  std::atomic<uint32_t> nodes_this_epoch_ = 0;
  std::atomic<uint64_t> wanted_size_ = UINT64_MAX;
};

}  // namespace salvo
