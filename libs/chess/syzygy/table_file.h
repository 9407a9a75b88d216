// One file of a Syzygy table, and whether it is whole. Fathom trusts every byte of a table and may
// crash on a wrong one, so it gets no file whose checksum has not been verified.
#pragma once

#include <atomic>
#include <filesystem>
#include <mutex>
#include <stop_token>

#include "chess/position.h"

namespace chess::syzygy {

enum class TableKind { kWdl, kDtz };

// Stands for the kind and the material of a table, whichever side is the stronger.
using TableKey = uint64_t;
TableKey KeyOf(const Position& position, TableKind kind);

class TableFile {
 public:
  enum class State { kUnverified, kWhole, kDamaged };

  // Checks what is quick to check: the name, the size, the header and that there is a checksum.
  // Once the file is found whole, an empty file in `record_folder` may remember that.
  TableFile(std::filesystem::path path, const std::filesystem::path& record_folder);

  // Reads the whole file, unless its state is known. A stop leaves it unverified. Any thread may.
  void Verify(const std::stop_token& stop = {});

  State state() const { return state_; }
  const std::filesystem::path& path() const { return path_; }
  uint64_t size() const { return size_; }
  // Reading a larger file could cost a game on the clock. At 1 GB/s this one takes 30 ms.
  bool is_small() const { return size_ <= 32 << 20; }
  TableKind kind() const {
    return path_.extension() == ".rtbw" ? TableKind::kWdl : TableKind::kDtz;
  }
  TableKey key() const { return KeyOf(sample_, kind()); }
  // A position of the table in which nothing can be captured. Empty if the name is no table's.
  const Position& sample() const { return sample_; }

 private:
  bool LooksWhole() const;

  std::filesystem::path path_;
  std::filesystem::path record_;  // Empty if none is kept.
  uint64_t size_;
  Position sample_;
  std::mutex verifying_;
  std::atomic<State> state_ = State::kUnverified;
};

}  // namespace chess::syzygy
