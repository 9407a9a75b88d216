// Syzygy endgame tablebases. A table is used only once its checksum has been verified.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

#include "base/notifier.h"
#include "chess/position.h"

namespace chess {
namespace syzygy {
struct Folder;
class TableFile;
}  // namespace syzygy

// For the side to move. A cursed win or blessed loss is a draw by the fifty-move rule.
enum class Wdl { kLoss, kBlessedLoss, kDraw, kCursedWin, kWin };

constexpr Wdl ForOpponent(Wdl wdl) { return static_cast<Wdl>(4 - static_cast<int>(wdl)); }

// Any thread may probe. Several of these may be in use at once, each with only its own tables.
//
// The smallest tables are verified at once, and the others when a probe first needs them. A probe
// waits for a small table. A large one is verified in the background, and counts as absent until
// then.
class Tablebases {
 public:
  struct Inventory {
    int wdl_files = 0;
    int dtz_files = 0;
    int most_pieces = 0;
    std::vector<std::string> faults;  // Each names a folder or file, and why it is not used.
  };

  struct MoveResult {
    Move move;
    Wdl wdl;  // For the mover, given the halfmove clock.
    int dtz;  // Plies to the next capture, pawn move or mate, counting this one.
  };

  // The folders are a path list. What is found out after the inventory goes to `notify`,
  // from a thread that probes. A `record_folder` remembers the large tables that have been
  // verified.
  explicit Tablebases(const std::string& folders, salvo::Notifier notify = salvo::IgnoreNotice,
                      const std::string& record_folder = "");
  ~Tablebases();

  const Inventory& inventory() const { return inventory_; }
  // Whether the position is small enough, and without castling rights. Its table may still be
  // absent.
  bool Covers(const Position& position) const {
    return Count(position.occupied()) <= inventory_.most_pieces && !position.castling_rooks();
  }

  // As if the halfmove clock were 0.
  std::optional<Wdl> ProbeWdl(const Position& position) const;
  // Every legal move, or nothing if a table is absent.
  std::vector<MoveResult> ProbeDtz(const Position& position) const;

 private:
  using File = std::shared_ptr<syzygy::TableFile>;

  // Whether every WDL table is ready that can be reached by captures, after up to that many other
  // moves. A pawn's move is the last of those.
  bool HasTablesFrom(const Position& position, int other_moves) const;
  bool HasTable(uint64_t key) const;
  bool IsWhole(const File& file) const;

  salvo::Notifier notify_;
  Inventory inventory_;
  std::vector<syzygy::Folder> folders_;
  std::unordered_map<uint64_t, File> files_;  // By their keys.

  // Guards these three. Only a probe that meets a table which it cannot use takes it.
  mutable std::mutex mutex_;
  mutable std::set<std::string> named_;
  mutable File in_background_;
  mutable std::jthread verifier_;
};

// The paths of the tables in a path list of folders.
std::vector<std::string> TableFilesIn(const std::string& folders);

}  // namespace chess
