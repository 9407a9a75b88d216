// Finds the training files, which lc0 calls chunks, in folders and tar archives.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace lczero {

// A gzipped run of training records: a file, or a member of a tar archive.
struct Chunk {
  std::string name() const { return member.empty() ? path : path + ":" + member; }

  std::string path;
  std::string member = {};
  int64_t offset = 0;  // Of the member within the archive.
};

struct ChunkList {
  std::vector<Chunk> chunks;        // In the same order every time.
  std::vector<std::string> faults;  // Each names an archive that could not be listed to its end.
};

// Each path is a chunk, a .tar archive of chunks, or a folder. Folders are searched to any depth
// for names that end in .gz or .tar, leaving out hidden ones, networks and PGN.
absl::StatusOr<ChunkList> ListChunks(const std::vector<std::string>& paths);

}  // namespace lczero
