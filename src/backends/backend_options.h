// Parses --backend-opts, and hands each backend its keys.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace salvo {

// The key=value items of --backend-opts, for one backend.
class BackendOptions {
 public:
  static constexpr size_t kMaxBytes = 16 << 10;
  static constexpr int kMaxDepth = 8;
  static constexpr size_t kMaxBackends = 64;

  // Takes lc0's syntax, in which each innermost group, as in "max_batch=8,cudnn(gpu=0),(gpu=1)",
  // describes a backend and inherits the keys around it. "gpus=0,1" is short for "(gpu=0),(gpu=1)".
  // Without groups there is one backend.
  static absl::StatusOr<std::vector<BackendOptions>> Parse(const std::string& text);

  BackendOptions() = default;
  BackendOptions(std::string group, std::map<std::string, std::string> values);

  // The name of the nearest group that has one.
  const std::string& group() const { return group_; }
  bool Has(const std::string& key) const { return values_.contains(key); }

  // These return `fallback` for an absent key, and an error that names the key for a bad value.
  absl::StatusOr<int> Integer(const std::string& key, int fallback, int min, int max);
  absl::StatusOr<double> Number(const std::string& key, double fallback, double min, double max);
  absl::StatusOr<bool> Boolean(const std::string& key, bool fallback);
  std::string Text(const std::string& key, const std::string& fallback);
  // One of `choices`, of which the first is the fallback.
  absl::StatusOr<std::string> Choice(const std::string& key,
                                     const std::vector<std::string>& choices);

  // The keys that were given but never asked for.
  const std::set<std::string>& unused() const { return unused_; }
  const std::vector<std::string>& asked() const { return asked_; }

 private:
  const std::string* Find(const std::string& key);

  std::string group_;
  std::map<std::string, std::string> values_;
  std::set<std::string> unused_;
  std::vector<std::string> asked_;
};

}  // namespace salvo
