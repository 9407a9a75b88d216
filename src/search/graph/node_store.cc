#include "search/graph/node_store.h"

#include <algorithm>

#include "base/hash.h"
#include "base/status_macros.h"
#include "chess/movegen.h"

namespace salvo {
namespace {

// Enough shards that threads seldom meet in one, and that growing one stalls nobody for long.
constexpr int kShardBits = 8;
constexpr size_t kIndexBytesPerNode = 14;  // At its emptiest, with what malloc loses.
// Each thread claims this many at a time, so that the shared counters are seldom written.
constexpr uint32_t kNodeChunk = 256;
constexpr uint32_t kEdgeChunk = 1024;

// An epoch ends when this share of the store is new. Ages then stay far below a byte's range.
constexpr uint32_t kEpochsPerTurnover = 32;
constexpr uint32_t kShortestEpoch = 4096;

// A node's edges lie in one block, which moves to the next size when it is full.
constexpr std::array<uint32_t, 16> kBlockSizes{1,  2,  3,  4,  6,  8,   12,  16,
                                               24, 32, 48, 64, 96, 128, 192, 256};

int SizeClassFor(uint32_t edges) {
  int size_class = 0;
  while (kBlockSizes[size_class] < edges) ++size_class;
  return size_class;
}

uint32_t BlockSizeFor(uint32_t edges) { return edges == 0 ? 0 : kBlockSizes[SizeClassFor(edges)]; }

// Nodes and edges each have address space for all of the budget, as their shares vary.
template <typename T>
uint32_t Capacity(size_t max_bytes) {
  return static_cast<uint32_t>(std::min<size_t>(max_bytes / sizeof(T), UINT32_MAX));
}

// Returns the first of `amount` new indices, or 0 if there is no memory for them.
template <typename T>
uint32_t Claim(std::atomic<uint32_t>& count, uint32_t amount, size_t max_bytes, Pages& memory) {
  uint32_t first = count.load();
  do {
    const uint64_t end = uint64_t{first} + amount;
    if (end > Capacity<T>(max_bytes) || !memory.GrowTo(end * sizeof(T))) return 0;
  } while (!count.compare_exchange_weak(first, first + amount));
  return first;
}

// A file could hold any moves. A node with one that is not legal, or with one twice, starts anew.
void CheckLoadedMoves(Node& node, std::span<const Edge> edges, const chess::Position& position) {
  const chess::LegalMoves legal(position);
  std::array<bool, kMaxMoves> seen{};
  const int count = std::min(legal.size(), kMaxMoves);
  const auto is_new = [&](chess::Move move) {
    const auto index = std::ranges::find(legal, move) - legal.begin();
    return index < count && !std::exchange(seen[index], true);
  };
  const auto window = std::span(node.window_moves).subspan(node.window_next);
  const size_t unopened = node.move_count - node.edge_count;
  const bool sound = node.move_count == count && std::ranges::all_of(edges, is_new, &Edge::move) &&
                     std::ranges::all_of(window.first(std::min(window.size(), unopened)), is_new);
  node.state = sound ? Node::State::kReady : Node::State::kUnevaluated;
  if (!sound) node.edge_count = 0;
}

}  // namespace

absl::StatusOr<std::unique_ptr<NodeStore>> NodeStore::Create(size_t max_bytes) {
  ASSIGN_OR_RETURN(Pages nodes, Pages::ReserveToGrow(Capacity<Node>(max_bytes) * sizeof(Node)));
  ASSIGN_OR_RETURN(Pages edges, Pages::ReserveToGrow(Capacity<Edge>(max_bytes) * sizeof(Edge)));
  if (!nodes.GrowTo(sizeof(Node)) || !edges.GrowTo(sizeof(Edge))) {
    return absl::ResourceExhaustedError("out of memory");
  }
  return std::unique_ptr<NodeStore>(new NodeStore(max_bytes, std::move(nodes), std::move(edges)));
}

NodeStore::NodeStore(size_t max_bytes, Pages nodes, Pages edges)
    : reserved_bytes_(max_bytes),
      max_bytes_(max_bytes),
      node_memory_(std::move(nodes)),
      edge_memory_(std::move(edges)) {
  for (int i = 0; i < 1 << kShardBits; ++i) shards_.emplace_back(ByKey{this->nodes()});
}

void NodeStore::Clear() {
  // Erasing keeps a shard's memory, which suits many small searches. A large index is slow at it.
  constexpr NodeId kMostToErase = 1 << 16;
  if (node_count_ > kMostToErase) {
    for (Shard& shard : shards_) shard.ids.clear();
  } else {
    for (NodeId id = 1; id < node_count_; ++id) {
      if (nodes()[id].state != Node::State::kUnused) ShardOf(nodes()[id].key).ids.erase(id);
    }
  }
  std::uninitialized_value_construct_n(nodes(), node_count_.load());
  allocators_.clear();
  root_ = kNoNode;
  node_count_ = edge_count_ = 1;
  nodes_this_epoch_ = epoch_ = 0;
}

bool NodeStore::SetLimit(size_t max_bytes) {
  if (max_bytes > reserved_bytes_ || max_bytes < bytes_used()) return false;
  max_bytes_ = max_bytes;
  return true;
}

NodeStore::Allocator& NodeStore::allocator(int index) {
  while (std::ssize(allocators_) <= index) {
    const uint64_t seed = Mix(allocators_.size());
    allocators_.emplace_back().random_ = seed;
  }
  return allocators_[index];
}

LockedNode NodeStore::LockIfKey(NodeId hint, uint64_t key) {
  if (hint == kNoNode) return {};
  LockedNode node = Lock(hint);
  if (node->key != key || node->state == Node::State::kUnused) return {};
  return node;
}

LockedNode NodeStore::LockIfPresent(uint64_t key, const chess::Position& position) {
  Shard& shard = ShardOf(key);
  std::unique_lock shard_lock(shard.lock);
  const auto found = shard.ids.find(key);
  const NodeId id = found == shard.ids.end() ? kNoNode : *found;
  shard_lock.unlock();
  LockedNode node = LockIfKey(id, key);
  if (node && node->state == Node::State::kLoaded)
    CheckLoadedMoves(*node, EdgesOf(*node), position);
  return node;
}

void NodeStore::PrefetchIndex(uint64_t key) {
  Shard& shard = ShardOf(key);
  const std::lock_guard lock(shard.lock);
  shard.ids.prefetch(key);
}

LockedNode NodeStore::LockOrCreate(uint64_t key, const chess::Position& position,
                                   Allocator& allocator) {
  if (allocator.spare_ == kNoNode) allocator.spare_ = TakeNode(allocator);
  if (allocator.spare_ == kNoNode) return {};
  Shard& shard = ShardOf(key);
  for (;;) {
    std::unique_lock shard_lock(shard.lock);
    // A shard that grows reads every key in it, and would wait for one at a time.
    if (const size_t slots = shard.ids.capacity(); shard.ids.size() == slots - slots / 8) {
      for (const NodeId id : shard.ids) {
        __builtin_prefetch(&nodes()[id].key);
        asm volatile("");  // Or GCC drops the loop.
      }
    }
    LockedNode created;
    shard.ids.lazy_emplace(key, [&](const auto& insert) {
      created = Lock(std::exchange(allocator.spare_, kNoNode));
      created->key = key;
      created->state = Node::State::kUnevaluated;
      insert(created.id);
    });
    shard_lock.unlock();
    if (created) return created;
    // This fails only if the node was recycled in the meantime.
    if (LockedNode found = LockIfPresent(key, position)) return found;
  }
}

bool NodeStore::AddEdge(Node& node, chess::Move move, Prior prior, Allocator& allocator,
                        bool for_root) {
  const uint32_t count = node.edge_count;
  SALVO_ASSERT(node.lock.held() && count < kMaxMoves);
  if (count == BlockSizeFor(count)) {
    const uint32_t block = TakeBlock(SizeClassFor(count + 1), for_root, allocator);
    if (block == 0) return false;
    std::ranges::copy(EdgesOf(node), edges() + block);
    FreeBlock(node, allocator);
    node.edges = block;
  }
  Edge& edge = edges()[node.edges + node.edge_count++] = {};
  edge.move = move;
  edge.prior = prior;
  return true;
}

size_t NodeStore::BytesFor(const Node& node) {
  return sizeof(Node) + kIndexBytesPerNode + BlockSizeFor(node.edge_count) * sizeof(Edge);
}

bool NodeStore::AddLoaded(const Node& saved, std::span<const Edge> opened, uint8_t age) {
  if (bytes_used() + BytesFor(saved) > max_bytes_) return false;
  const NodeId id = node_count_;
  if (!node_memory_.GrowTo((size_t{id} + 1) * sizeof(Node)) ||
      !edge_memory_.GrowTo((size_t{edge_count_} + BlockSizeFor(saved.edge_count)) * sizeof(Edge))) {
    return false;
  }
  Node& node = nodes()[id];
  node.key = saved.key;
  node.edges = edge_count_;
  node.network_value = saved.network_value;
  node.window_moves = saved.window_moves;
  node.window_priors = saved.window_priors;
  node.window_next = saved.window_next;
  node.edge_count = saved.edge_count;
  node.move_count = saved.move_count;
  node.state = Node::State::kLoaded;
  node.last_visit.store(epoch_ - age, std::memory_order_relaxed);
  std::ranges::copy(opened, edges() + node.edges);
  node_count_.store(id + 1, std::memory_order_relaxed);
  edge_count_.store(node.edges + BlockSizeFor(node.edge_count), std::memory_order_relaxed);
  return true;
}

void NodeStore::IndexLoaded() {
  constexpr NodeId kPrefetchDistance = 16;
  const NodeId end = node_count_;
  for (Shard& shard : shards_) shard.ids.reserve(end >> kShardBits);
  for (NodeId id = 1; id < end; ++id) {
    const uint64_t later_key = nodes()[std::min(id + kPrefetchDistance, end - 1)].key;
    ShardOf(later_key).ids.prefetch(later_key);
    Node& node = nodes()[id];
    if (ShardOf(node.key).ids.insert(id).second) continue;
    node.edge_count = 0;
    node.state = Node::State::kUnused;
  }
}

size_t NodeStore::bytes_used() const {
  return node_count_.load(std::memory_order_relaxed) * (sizeof(Node) + kIndexBytesPerNode) +
         edge_count_.load(std::memory_order_relaxed) * sizeof(Edge);
}

NodeStore::Shard& NodeStore::ShardOf(uint64_t key) { return shards_[key >> (64 - kShardBits)]; }

// Nodes stop growing an eighth short of the limit. Leaves are recycled first while their parents'
// edges stay, so the edges go on growing for a while.
NodeId NodeStore::TakeNode(Allocator& allocator) {
  if (NodeId& free = allocator.free_nodes_; free != kNoNode) {
    return std::exchange(free, nodes()[free].edges);
  }
  if (allocator.next_node_ == allocator.end_node_) {
    if (full() || node_count_.load(std::memory_order_relaxed) >=
                      wanted_size_.load(std::memory_order_relaxed)) {
      if (const NodeId id = RecycleOldNode(allocator); id != kNoNode || full()) return id;
    }
    const NodeId first = Claim<Node>(node_count_, kNodeChunk, max_bytes_, node_memory_);
    if (first == kNoNode) return RecycleOldNode(allocator);
    allocator.next_node_ = first;
    allocator.end_node_ = first + kNodeChunk;
    CountNewNodes(kNodeChunk);
  }
  return allocator.next_node_++;
}

// The oldest of a few random nodes. A parent is never older than the child that it was visited
// through, so abandoned lines and leaves go first.
NodeId NodeStore::RecycleOldNode(Allocator& allocator) {
  // An attempt fails if its node is in use. So many in a row mean that nearly all are.
  constexpr int kAttempts = 64;
  // The oldest of eight is, on average, among the oldest ninth of the graph.
  constexpr int kSamples = 8;
  const uint64_t count = node_count_.load(std::memory_order_relaxed);
  const uint8_t now = epoch_.load(std::memory_order_relaxed);
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    uint64_t oldest = 0;  // Age, then id.
    for (int sample = 0; sample < kSamples; ++sample) {
      const uint64_t id = (Mix(allocator.random_++) >> 32) * count >> 32;
      const uint8_t age = now - nodes()[id].last_visit.load(std::memory_order_relaxed);
      oldest = std::max(oldest, uint64_t{age} << 32 | id);
    }
    if (const auto id = static_cast<NodeId>(oldest); TryToFree(id, allocator)) {
      if (++allocator.recycled_ % kNodeChunk == 0) CountNewNodes(kNodeChunk);
      return id;
    }
  }
  return kNoNode;
}

// Only tries the locks, as it takes them in the opposite order to LockOrCreate.
bool NodeStore::TryToFree(NodeId id, Allocator& allocator) {
  Node& node = nodes()[id];
  const std::unique_lock node_lock(node.lock, std::try_to_lock);
  if (!node_lock || id == root_) return false;
  using enum Node::State;
  if (node.state != kReady && node.state != kUnevaluated && node.state != kLoaded) return false;
  if (std::ranges::any_of(EdgesOf(node), &Edge::in_flight)) return false;
  Shard& shard = ShardOf(node.key);
  const std::unique_lock shard_lock(shard.lock, std::try_to_lock);
  if (!shard_lock) return false;
  shard.ids.erase(id);
  FreeBlock(node, allocator);
  node.edge_count = 0;
  node.state = kUnused;
  return true;
}

void NodeStore::CountNewNodes(uint32_t count) {
  const uint32_t epoch_length = std::max(node_count_ / kEpochsPerTurnover, kShortestEpoch);
  if ((nodes_this_epoch_ += count) >= epoch_length &&
      nodes_this_epoch_.exchange(0) >= epoch_length) {
    ++epoch_;
  }
}

uint32_t NodeStore::TakeBlock(int size_class, bool for_root, Allocator& allocator) {
  if (const uint32_t block = TakeFreeBlock(size_class, /*may_split=*/false, allocator))
    return block;
  const uint32_t size = kBlockSizes[size_class];
  if (allocator.end_edge_ - allocator.next_edge_ < size &&
      (for_root || bytes_used() < max_bytes_)) {
    if (const uint32_t first = Claim<Edge>(edge_count_, kEdgeChunk, max_bytes_, edge_memory_)) {
      allocator.next_edge_ = first;
      allocator.end_edge_ = first + kEdgeChunk;
    }
  }
  if (allocator.end_edge_ - allocator.next_edge_ >= size) {
    return std::exchange(allocator.next_edge_, allocator.next_edge_ + size);
  }
  // At the limit, old nodes make way. The wider a block, the rarer the node that has one.
  for (uint32_t attempt = 0; attempt < 16 * size; ++attempt) {
    if (const uint32_t block = TakeFreeBlock(size_class, /*may_split=*/true, allocator))
      return block;
    const NodeId id = RecycleOldNode(allocator);
    if (id == kNoNode) break;
    nodes()[id].edges = std::exchange(allocator.free_nodes_, id);
  }
  return 0;
}

// Free blocks are linked through their first edge's child.
uint32_t NodeStore::TakeFreeBlock(int size_class, bool may_split, Allocator& allocator) const {
  for (int source = size_class; source < (may_split ? Allocator::kSizeClasses : size_class + 1);
       ++source) {
    uint32_t& free = allocator.free_blocks_[source];
    if (free == 0) continue;
    const uint32_t block = std::exchange(free, edges()[free].child);
    for (uint32_t used = kBlockSizes[size_class]; used < kBlockSizes[source];) {
      const int piece = SizeClassFor(kBlockSizes[source] - used + 1) - 1;
      AddFreeBlock(block + used, piece, allocator);
      used += kBlockSizes[piece];
    }
    return block;
  }
  return 0;
}

void NodeStore::AddFreeBlock(uint32_t block, int size_class, Allocator& allocator) const {
  edges()[block].child = std::exchange(allocator.free_blocks_[size_class], block);
}

void NodeStore::FreeBlock(const Node& node, Allocator& allocator) const {
  if (node.edge_count > 0) AddFreeBlock(node.edges, SizeClassFor(node.edge_count), allocator);
}

}  // namespace salvo
