// Labels from another engine.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "chess/game.h"
#include "selfplay/label.h"
#include "system/child_process.h"

namespace salvo {

struct TeacherOptions {
  std::string program;
  std::vector<std::string> settings;  // Each like "Hash=16".
  int64_t nodes = -1;
  int depth = -1;
  int lines = 1;
  // A line's weight falls by e for this many centipawns, or if this is 0, for 0.05 of Q.
  float policy_centipawns = 0;
};

// Any UCI engine, as a source of labels. The errors name it.
class UciTeacher {
 public:
  static absl::StatusOr<UciTeacher> Start(const TeacherOptions& options);

  void NewGame(bool chess960);
  absl::StatusOr<Label> Judge(const chess::Game& game);

 private:
  UciTeacher(const TeacherOptions& options, std::unique_ptr<ChildProcess> process)
      : options_(&options), process_(std::move(process)) {}

  // Reads up to a line that starts with that word, and returns them all.
  absl::StatusOr<std::vector<std::string>> ReadThrough(const std::string& word,
                                                       std::chrono::milliseconds patience);
  absl::Status Fault(absl::string_view cause) const;

  const TeacherOptions* options_;
  std::unique_ptr<ChildProcess> process_;
  bool chess960_ = false;
};

}  // namespace salvo
