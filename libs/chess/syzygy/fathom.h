// The one place that calls Fathom, whose state belongs to the whole process. It is given the
// folders of every Tablebases object, and of two files with one name it opens the first.
#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <unordered_map>
#include <vector>

#include "absl/functional/function_ref.h"
#include "chess/syzygy/table_file.h"
#include "chess/tablebases.h"

namespace chess::syzygy {

struct Folder {
  std::string path;
  std::vector<std::shared_ptr<TableFile>> files;
};

class Fathom {
 public:
  struct Table {
    // The file must be whole.
    void Open();

    std::shared_ptr<TableFile> file;  // The one that Fathom finds first.
    std::once_flag opened;
  };

  static Fathom& Instance();

  // Both wait for the probes that are running, and then start Fathom afresh.
  void Add(const std::vector<Folder>& folders);
  void Remove(const std::vector<Folder>& folders);

  // Hold it over any call below. Threads take different locks, and so do not slow each other.
  std::shared_lock<std::shared_mutex> Lock();

  // The table must be in one of the folders.
  Table& TableFor(TableKey key) { return tables_.at(key); }
  // Every table that these may reach must have been opened.
  static std::optional<Wdl> ProbeWdl(const Position& position);
  std::vector<Tablebases::MoveResult> ProbeDtz(const Position& position);

 private:
  // A cache line each.
  struct alignas(64) Stripe {
    std::shared_mutex mutex;
  };

  void Restart(absl::FunctionRef<void()> change_folders);

  std::array<Stripe, 32> stripes_;  // More threads than this share them.
  std::vector<const Folder*> folders_;
  std::unordered_map<TableKey, Table> tables_;
  std::mutex dtz_mutex_;  // Fathom's root probe, made once a search, is not thread-safe.
};

}  // namespace chess::syzygy
