// A folder of training files, one for each game, that several threads fill.
#pragma once

#include <filesystem>
#include <functional>
#include <mutex>
#include <span>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "base/notifier.h"
#include "lczero/training_record.h"

namespace salvo {

class RecordFolder {
 public:
  struct Counts {
    int64_t games = 0;
    int64_t records = 0;
    int64_t present = 0;  // Games whose file was there already.
    int64_t unlabelled =
        0;  // Games without the result, the evaluations or the moves that were wanted.
  };

  // The folder must exist. `on_progress` is called from one thread at a time.
  RecordFolder(std::filesystem::path folder, Notifier notify,
               std::function<void(const Counts&)> on_progress)
      : folder_(std::move(folder)),
        notify_(std::move(notify)),
        on_progress_(std::move(on_progress)) {}

  // Whether the game with this file name is still to be made: it has no whole file, and has not
  // been claimed before.
  bool Claim(const std::string& name);
  absl::Status Save(const std::string& name, std::span<const lczero::TrainingRecord> records);
  Counts counts() const { return counts_; }

 private:
  const std::filesystem::path folder_;
  const Notifier notify_;
  const std::function<void(const Counts&)> on_progress_;
  std::mutex mutex_;
  Counts counts_;
  absl::flat_hash_set<size_t> claimed_;  // The names' hashes, as there may be millions.
};

}  // namespace salvo
