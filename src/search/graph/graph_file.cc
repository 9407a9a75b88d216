#include "search/graph/graph_file.h"

#include <zlib.h>

#include <bit>
#include <cstring>
#include <fstream>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/status_macros.h"
#include "system/files.h"

namespace salvo {
namespace {

constexpr std::string_view kGraphMagic = "Salvo graph ";
constexpr std::string_view kGraphVersion = "1";
constexpr size_t kMaxHeaderBytes = 1 << 16;
constexpr size_t kPieceBytes = 1 << 20;
constexpr size_t kNodeRecordBytes = 33;
constexpr size_t kEdgeRecordBytes = 14;
constexpr size_t kLongestRecord = kNodeRecordBytes + UINT8_MAX * kEdgeRecordBytes;

// Fields are stored as they lie in memory, without the padding between them.
static_assert(std::endian::native == std::endian::little);

// These two are the format's records. `copy` takes the fields in their order.
void CopyFields(Node& node, uint8_t& age, auto copy) {
  copy(node.key, node.network_value, node.window_moves, node.window_priors, node.window_next,
       node.edge_count, node.move_count, age);
}
void CopyFields(Edge& edge, auto copy) {
  copy(edge.move, edge.visits, edge.value, edge.prior, edge.proof);
}

uint32_t Crc32(uint32_t crc, const char* bytes, size_t size) {
  return crc32(crc, reinterpret_cast<const Bytef*>(bytes), size);
}

struct SavedNode {
  // Eight ranks to each doubling of the visits: the exponent of a float, and three bits more.
  static constexpr int kRanks = 1 << 11;

  std::span<const Edge> opened() const { return {edges.data(), node.edge_count}; }
  int rank() const {
    uint64_t visits = 1;
    for (const Edge& edge : opened()) visits += edge.visits;
    return std::bit_cast<int32_t>(static_cast<float>(visits)) >> 20;
  }
  // The moves can be checked only in their position, which the store does once it is reached.
  bool IsPossible() const {
    return node.move_count > 0 && node.edge_count <= node.move_count &&
           node.window_next <= Node::kWindow &&
           std::ranges::all_of(opened(), [](const Edge& edge) { return edge.visits < 1U << 31; });
  }

  Node node{};
  uint8_t age = 0;
  std::array<Edge, UINT8_MAX> edges;
};

// Goes through the first `size` bytes, and the checksum after them.
absl::Status ReadNodes(std::istream& file, const std::string& header, size_t size, auto take) {
  absl::Status damaged = absl::DataLossError("it is damaged or cut short");
  file.seekg(std::ssize(header));
  uint32_t crc = Crc32(0, header.data(), header.size());
  size_t unread = size - header.size();
  std::vector<char> piece(kPieceBytes + kLongestRecord);
  const char* next = piece.data();
  const char* end = next;
  const auto get = [&](auto&... fields) {
    ((std::memcpy(static_cast<void*>(&fields), next, sizeof(fields)), next += sizeof(fields)), ...);
  };
  for (SavedNode saved; next < end || unread > 0; take(saved)) {
    if (const size_t left = end - next; left < kLongestRecord && unread > 0) {
      std::memmove(piece.data(), next, left);
      const size_t more = std::min(unread, kPieceBytes - left);
      if (!file.read(&piece[left], static_cast<std::streamsize>(more))) return damaged;
      crc = Crc32(crc, &piece[left], more);
      unread -= more;
      next = piece.data();
      end = next + left + more;
    }
    CopyFields(saved.node, saved.age, get);
    for (int i = 0; i < saved.node.edge_count; ++i) CopyFields(saved.edges[i], get);
    if (next > end || !saved.IsPossible()) return damaged;
  }
  uint32_t expected = 0;
  file.read(reinterpret_cast<char*>(&expected), sizeof(expected));
  return file && crc == expected ? absl::OkStatus() : damaged;
}

// Up to its blank line.
absl::StatusOr<std::string> ReadHeader(std::istream& file, size_t size) {
  std::string header(std::min(size, kMaxHeaderBytes), '\0');
  file.read(header.data(), std::ssize(header));
  const size_t end = header.find("\n\n");
  if (end == std::string::npos) return absl::DataLossError("it is damaged or cut short");
  const std::string version =
      header.substr(kGraphMagic.size(), header.find('\n') - kGraphMagic.size());
  if (version != kGraphVersion) {
    return absl::UnimplementedError(absl::StrCat("it is of version ", version.substr(0, 9),
                                                 ", and this Salvo knows only version 1"));
  }
  return header.substr(0, end + 2);
}

absl::Status CheckOrigin(const std::string& header, const GraphOrigin& origin) {
  std::vector<std::string> lines = absl::StrSplit(header, '\n');
  lines.resize(1 + origin.size());
  const auto without_remark = [](const std::string& line) {
    return line.substr(0, line.find(" ("));
  };
  for (size_t i = 0; i < origin.size(); ++i) {
    if (without_remark(lines[1 + i]) == without_remark(origin[i])) continue;
    return absl::FailedPreconditionError(
        absl::StrCat("it belongs to ", lines[1 + i], ", and not to ", origin[i]));
  }
  return absl::OkStatus();
}

// The first pass changes nothing: it checks the file, and sees how much of it will fit.
absl::StatusOr<LoadedNodes> ReadGraph(const std::string& path, const GraphOrigin& origin,
                                      NodeStore& store) {
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  if (!file) return absl::NotFoundError(std::generic_category().message(errno));
  const size_t size = std::max<std::streamoff>(file.tellg(), 4) - 4;
  ASSIGN_OR_RETURN(const std::string header, ReadHeader(file.seekg(0), size));
  LoadedNodes count;
  std::vector<size_t> bytes_by_rank(SavedNode::kRanks);
  RETURN_IF_ERROR(ReadNodes(file, header, size, [&](const SavedNode& saved) {
    bytes_by_rank[saved.rank()] += NodeStore::BytesFor(saved.node);
    ++count.in_file;
  }));
  RETURN_IF_ERROR(CheckOrigin(header, origin));

  store.Clear();
  size_t room = store.limit() - store.bytes_used();
  // The most visited nodes are mostly edges, and memory that has held edges never holds new nodes.
  if (std::reduce(bytes_by_rank.begin(), bytes_by_rank.end()) > room) room /= 2;
  int last_rank = SavedNode::kRanks - 1;  // Those above it fit whole.
  while (last_rank > 0 && bytes_by_rank[last_rank] <= room) room -= bytes_by_rank[last_rank--];
  const absl::Status status = ReadNodes(file, header, size, [&](const SavedNode& saved) {
    const size_t bytes = NodeStore::BytesFor(saved.node);
    const int rank = saved.rank();
    if (rank < last_rank || (rank == last_rank && bytes > room)) return;
    if (rank == last_rank) room -= bytes;
    count.loaded += store.AddLoaded(saved.node, saved.opened(), saved.age);
  });
  store.IndexLoaded();
  if (!status.ok()) return absl::DataLossError("it changed while it was being read");
  return count;
}

}  // namespace

absl::StatusOr<bool> FindGraphFile(const std::string& path) {
  std::error_code error;
  const std::filesystem::file_status file = std::filesystem::status(path, error);
  if (path != "-" && !std::filesystem::exists(file)) return false;
  std::string start(kGraphMagic.size(), '\0');
  if (path != "-" && std::filesystem::is_regular_file(file)) {
    if (std::filesystem::is_empty(path, error)) return false;
    std::ifstream bytes(path, std::ios::binary);
    if (!bytes) return absl::UnavailableError("cannot read '" + path + "'");
    bytes.read(start.data(), std::ssize(start));
  }
  if (start == kGraphMagic) return true;
  return absl::InvalidArgumentError("'" + path + "' is not a graph file");
}

absl::StatusOr<int64_t> WriteGraphFile(const std::string& path, const GraphOrigin& origin,
                                       NodeStore& store) {
  RETURN_IF_ERROR(FindGraphFile(path).status());
  RETURN_IF_ERROR(CheckOutputs({path}, {}));
  OutputFile file;
  RETURN_IF_ERROR(file.Open(path));
  std::string piece = absl::StrCat(std::string(kGraphMagic), std::string(kGraphVersion), "\n",
                                   absl::StrJoin(origin, "\n"), "\n\n");
  size_t size = piece.size();
  piece.resize(kPieceBytes + kLongestRecord);
  const auto put = [&](const auto&... fields) {
    ((std::memcpy(&piece[size], &fields, sizeof(fields)), size += sizeof(fields)), ...);
  };
  uint32_t crc = 0;
  int64_t count = 0;
  for (NodeId id = 1, end = store.end_id(); id < end; ++id) {
    if (const LockedNode node = store.Lock(id);
        node->evaluated() || node->state == Node::State::kLoaded) {
      uint8_t age = store.AgeOf(*node);
      CopyFields(*node, age, put);
      for (Edge& edge : store.EdgesOf(*node)) CopyFields(edge, put);
      ++count;
    }
    if (size < kPieceBytes) continue;
    crc = Crc32(crc, piece.data(), size);
    RETURN_IF_ERROR(file.Write({piece.data(), std::exchange(size, 0)}));
  }
  // Whoever presses SaveGraph instead of LoadGraph must not lose the file.
  if (count == 0) return absl::FailedPreconditionError("there is no graph to save yet");
  put(Crc32(crc, piece.data(), size));
  RETURN_IF_ERROR(file.Write({piece.data(), size}));
  RETURN_IF_ERROR(file.Commit());
  return count;
}

absl::StatusOr<LoadedNodes> ReadGraphFile(const std::string& path, const GraphOrigin& origin,
                                          NodeStore& store) {
  RETURN_IF_ERROR(FindGraphFile(path).status());
  absl::StatusOr<LoadedNodes> count = ReadGraph(path, origin, store);
  if (count.ok()) return count;
  return absl::Status(count.status().code(),
                      absl::StrCat("cannot load '", path, "': ", count.status().message()));
}

}  // namespace salvo
