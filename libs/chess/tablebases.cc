#include "chess/tablebases.h"

#include <tbprobe.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "chess/movegen.h"

namespace chess {
namespace {

// Whole tables end 16 bytes past a multiple of 64.
bool IsWholeTable(const std::filesystem::path& path) {
  std::array<char, 4> magic{};
  std::ifstream(path, std::ios::binary).read(magic.data(), magic.size());
  std::error_code ignored;
  return std::filesystem::file_size(path, ignored) % 64 == 16 &&
         std::string_view(magic.data(), magic.size()) ==
             (path.extension() == ".rtbw" ? "\x71\xe8\x23\x5d" : "\xd7\x66\x0c\xa5");
}

// Fathom takes a position as its bitboards, then `more`.
unsigned CallFathom(auto function, const Position& position, auto... more) {
  return function(position.pieces(kWhite), position.pieces(kBlack), position.pieces(kKing),
                  position.pieces(kQueen), position.pieces(kRook), position.pieces(kBishop),
                  position.pieces(kKnight), position.pieces(kPawn), more...);
}

unsigned EnPassantForFathom(const Position& position) {
  return position.EnPassantCapturers() ? position.en_passant() : 0;
}

}  // namespace

Tablebases::Tablebases(const std::string& folders) {
  std::string usable;
  std::set<std::filesystem::path> seen;
  for (const absl::string_view item : absl::StrSplit(folders, ':', absl::SkipWhitespace())) {
    const std::string folder(absl::StripAsciiWhitespace(item));
    std::error_code error;
    bool has_tables = false;
    for (const auto& file : std::filesystem::directory_iterator(folder, error)) {
      const std::filesystem::path& path = file.path();
      if (path.extension() != ".rtbw" && path.extension() != ".rtbz") continue;
      has_tables = true;
      if (!seen.insert(path.filename()).second) continue;
      if (IsWholeTable(path)) {
        ++(path.extension() == ".rtbw" ? inventory_.wdl_files : inventory_.dtz_files);
      } else {
        inventory_.faults.push_back(path.string() + " is incomplete, damaged or unreadable");
      }
    }
    if (has_tables) {
      absl::StrAppend(&usable, usable.empty() ? "" : ":", folder);
    } else {
      inventory_.faults.push_back(folder + (error ? ": " + error.message()
                                                  : " has no tables; subfolders are not searched"));
    }
  }
  if (inventory_.wdl_files > 0 && tb_init(usable.c_str())) {
    inventory_.most_pieces = static_cast<int>(TB_LARGEST);
  }
}

std::optional<Wdl> Tablebases::ProbeWdl(const Position& position) const {
  if (!Covers(position)) return std::nullopt;
  const std::lock_guard lock(mutex_);
  const unsigned result = CallFathom(tb_probe_wdl, position, 0U, 0U, EnPassantForFathom(position),
                                     position.side_to_move() == kWhite);
  if (result == TB_RESULT_FAILED) return std::nullopt;
  return static_cast<Wdl>(result);
}

std::vector<Tablebases::MoveResult> Tablebases::ProbeDtz(const Position& position) const {
  if (!Covers(position)) return {};
  std::array<unsigned, TB_MAX_MOVES> found{TB_RESULT_FAILED};
  const std::lock_guard lock(mutex_);
  // Fathom keeps the clock in a byte.
  const unsigned clock = std::min(position.halfmove_clock(), 100);
  if (CallFathom(tb_probe_root, position, clock, 0U, EnPassantForFathom(position),
                 position.side_to_move() == kWhite, found.data()) == TB_RESULT_FAILED) {
    return {};
  }
  constexpr std::array kPromotions{kNoPiece, kQueen, kRook, kBishop, kKnight};
  const auto end = std::ranges::find(found, TB_RESULT_FAILED);
  std::vector<MoveResult> results;
  for (const Move move : LegalMoves(position)) {
    const auto entry = std::find_if(found.begin(), end, [&](unsigned bits) {
      return static_cast<Square>(TB_GET_FROM(bits)) == move.from() &&
             static_cast<Square>(TB_GET_TO(bits)) == move.to() &&
             kPromotions[TB_GET_PROMOTES(bits)] == move.promotion();
    });
    if (entry == end) return {};
    results.push_back(
        {move, static_cast<Wdl>(TB_GET_WDL(*entry)), static_cast<int>(TB_GET_DTZ(*entry))});
  }
  return results;
}

}  // namespace chess
