#include "chess/syzygy/table_file.h"

#include <algorithm>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "chess/notation.h"
#include "chess/syzygy/checksum.h"

namespace chess::syzygy {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxPieces = 7;

// An octal digit for each piece, the strongest first. So the side that a table's name has first
// gets the greater number.
uint64_t MaterialOf(const Position& position, Color color) {
  uint64_t digits = 0;
  for (const PieceType type : {kKing, kQueen, kRook, kBishop, kKnight, kPawn}) {
    for (int i = Count(position.pieces(color, type)); i > 0; --i) digits = 8 * digits + type + 1;
  }
  return digits;
}

// Fathom opens only names such as "KRPvKR": the stronger side first, and each in order of strength.
Position SampleOf(const std::string& name) {
  if (name.size() > kMaxPieces + 1) return {};
  Position position;
  Color color = kWhite;
  std::array<uint64_t, 2> material{};
  for (const char letter : name) {
    if (letter == 'v' && std::exchange(color, kBlack) == kWhite) continue;
    const PieceType type = PieceFromLetter(letter);
    if (type == kNoPiece || PieceLetter(type) != letter) return {};
    if ((type == kKing) != (material[color] == 0)) return {};
    material[color] = 8 * material[color] + type + 1;
    Square square = MakeSquare(0, 1);
    while (Contains(position.occupied(), square) ||
           (color == kBlack && position.AttackersOf(square, kWhite, position.occupied()))) {
      ++square;
    }
    position.Put(color, type, square);
  }
  const bool in_order =
      material == std::array{MaterialOf(position, kWhite), MaterialOf(position, kBlack)};
  return in_order && material[kWhite] >= material[kBlack] && material[kBlack] > 0 ? position
                                                                                  : Position();
}

Checksum ReadStoredChecksum(std::istream& file) {
  Checksum stored{};
  file.seekg(-std::ssize(stored) * 8, std::ios::end)
      .read(reinterpret_cast<char*>(&stored), sizeof(stored));
  return stored;
}

}  // namespace

TableKey KeyOf(const Position& position, TableKind kind) {
  const auto [weaker, stronger] =
      std::minmax({MaterialOf(position, kWhite), MaterialOf(position, kBlack)});
  return stronger << 32 | weaker << 1 | (kind == TableKind::kDtz ? 1 : 0);
}

TableFile::TableFile(fs::path path, const fs::path& record_folder)
    : path_(std::move(path)), sample_(SampleOf(path_.stem().string())) {
  std::error_code ignored;
  size_ = fs::file_size(path_, ignored);
  if (!LooksWhole()) {
    state_ = State::kDamaged;
  } else if (!is_small() && !record_folder.empty()) {
    record_ =
        record_folder / absl::StrCat(path_.filename().string(), "-", size_, "-",
                                     fs::last_write_time(path_, ignored).time_since_epoch().count(),
                                     "-", fs::hash_value(fs::canonical(path_, ignored)));
    if (fs::exists(record_, ignored)) state_ = State::kWhole;
  }
}

bool TableFile::LooksWhole() const {
  // The data is padded to a multiple of 64 bytes.
  if (!sample_.occupied() || size_ % 64 != sizeof(Checksum) || size_ < 64) return false;
  std::ifstream file(path_, std::ios::binary);
  std::string header(16, '\0');
  file.read(header.data(), std::ssize(header));
  if (!header.starts_with(kind() == TableKind::kWdl ? "\x71\xe8\x23\x5d" : "\xd7\x66\x0c\xa5"))
    return false;
  // The pieces follow the flags and one byte of order, or two if both sides have pawns. The low
  // half of each one's byte is 1 to 6 for White's, and 9 to 14 for Black's.
  const size_t first = sample_.pieces(kWhite, kPawn) && sample_.pieces(kBlack, kPawn) ? 7 : 6;
  std::array<int, 16> counts{};
  for (const char byte : header.substr(first, Count(sample_.occupied()))) ++counts[byte & 15];
  for (const Color color : {kWhite, kBlack}) {
    for (const PieceType type : {kPawn, kKnight, kBishop, kRook, kQueen, kKing}) {
      if (counts[8 * color + type + 1] != Count(sample_.pieces(color, type))) return false;
    }
  }
  return ReadStoredChecksum(file) !=
         Checksum{};  // Downloads often begin as zeros of the full size.
}

void TableFile::Verify(const std::stop_token& stop) {
  const std::lock_guard lock(verifying_);
  if (state_ != State::kUnverified) return;
  std::ifstream file(path_, std::ios::binary);
  const std::optional<Checksum> computed = ChecksumOf(file, size_ - sizeof(Checksum), stop);
  if (stop.stop_requested()) return;
  const bool is_whole = computed == ReadStoredChecksum(file);
  if (is_whole && !record_.empty()) {
    // If the record cannot be written, the next run only reads the table again.
    std::error_code ignored;
    fs::create_directories(record_.parent_path(), ignored);
    const std::ofstream record(record_);
  }
  state_ = is_whole ? State::kWhole : State::kDamaged;
}

}  // namespace chess::syzygy
