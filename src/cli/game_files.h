#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "chess/pgn_reader.h"
#include "lczero/gzip_file.h"
#include "neural/backend_loader.h"

namespace salvo {

// The games of PGN files and the positions of EPD files, gzipped or not. A file is EPD if its name
// says .epd or .fen. A folder stands for the .pgn files in it.
class GameFiles {
 public:
  // A game that cannot be read is named to `notify`, and skipped.
  GameFiles(const std::vector<std::string>& paths, Notifier notify);

  // Nothing at the end, or once a file has failed.
  std::optional<chess::PgnGame> Next();
  absl::StatusOr<std::vector<chess::PgnGame>> All();

  // A file fails if it cannot be read to its end, or has no game at all.
  const absl::Status& status() const { return status_; }
  int64_t skipped() const { return skipped_; }

 private:
  void Open();
  void Close();
  void Fail(const absl::Status& cause);

  std::deque<std::string> paths_;  // The first is the open one.
  Notifier notify_;
  std::optional<lczero::InflatingBuffer> file_;
  std::istream text_{nullptr};
  std::optional<chess::PgnReader> pgn_;
  std::deque<chess::PgnGame> positions_;
  bool has_game_ = false;
  int64_t skipped_ = 0;
  absl::Status status_;
};

}  // namespace salvo
