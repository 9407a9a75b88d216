#include "chess/tablebases.h"

#include <random>
#include <sstream>

#include "absl/strings/str_cat.h"
#include "base/path_list.h"
#include "chess/epd.h"
#include "chess/movegen.h"
#include "chess/syzygy/checksum.h"
#include "chess/syzygy/table_file.h"
#include "support/scratch_folder.h"
#include "support/shared_data.h"
#include "support/status_matchers.h"

namespace chess {
namespace {

using salvo::ScratchFolder;
using salvo::SharedData;

constexpr const char* kQueenAgainstRook = "8/2k5/8/8/3r4/8/1Q2K3/8 w";
constexpr const char* kLoneQueen = "8/2k5/8/8/8/8/1Q2K3/8 w";

Position PositionOf(const char* fen) { return ParseFen(fen).value().position; }

std::string TableBytes(const std::string& name) {
  std::ostringstream bytes;
  bytes << std::ifstream(SharedData("syzygy/" + name), std::ios::binary).rdbuf();
  return bytes.str();
}

void CopyTables(const ScratchFolder& folder, std::initializer_list<std::string> materials) {
  for (const std::string& material : materials) {
    for (const char* kind : {".rtbw", ".rtbz"})
      folder.Write(material + kind, TableBytes(material + kind));
  }
}

// The table with zeros after its data, as large as real ones are, and with the right checksum.
std::string Padded(const std::string& name, size_t mebibytes) {
  std::string bytes = TableBytes(name);
  bytes.resize(mebibytes << 20);
  std::istringstream in(bytes);
  const syzygy::Checksum checksum = syzygy::ChecksumOf(in, bytes.size()).value();
  return bytes.append(reinterpret_cast<const char*>(&checksum), sizeof(checksum));
}

// Recorded from the generator's code. The sizes take every path through the hash.
TEST(Tablebases, HaveTheGeneratorsChecksum) {
  const std::pair<size_t, syzygy::Checksum> cases[] = {
      {64, {0x690ae3653883f530, 0x4fbc392a5463aa29}},
      {320, {0xddbfd85c64d435e6, 0x5991184296cc788f}},
      {1024, {0xd56e6e9738179de0, 0xf90625450ca2a051}},
      {1088, {0x629cfe2555f4df4f, 0x56519cc2095a2449}},
      {3136, {0x682171a9af77a44d, 0x38407dce18228584}},
      {4096, {0x3bbc24ef9b455c02, 0xb3b9efa4befdcda7}},
      {4160, {0x0b1bf72071fb98c8, 0xcc32c0c72bbd961c}},
      {9216, {0x1f0f75140549287f, 0x2c6b94296324774e}},
      {28672, {0xa1d54dae81677252, 0x6ad2312f208c5a23}},
      {28736, {0x84bbeec11c70b634, 0x6edf4596b740b819}},
  };
  for (const auto& [size, checksum] : cases) {
    std::string bytes;
    for (size_t i = 0; i < size; ++i) bytes += static_cast<char>(i * i >> 3);
    std::istringstream in(bytes);
    EXPECT_EQ(syzygy::ChecksumOf(in, size, {}, /*chunk_bytes=*/1024), checksum) << size;
  }
}

TEST(Tablebases, HaveASampleWithoutCapturesForEachMaterial) {
  std::vector<std::string> sides{"K"};
  for (const char piece : std::string("QRBNP")) {
    for (size_t i = 0; i < sides.size(); ++i) {
      if (sides[i].size() < 6) sides.push_back(sides[i] + piece);
    }
  }
  std::set<syzygy::TableKey> keys;
  for (const std::string& white : sides) {
    for (const std::string& black : sides) {
      if (white.size() + black.size() > 7 || white.size() + black.size() < 3) continue;
      const syzygy::TableFile file(absl::StrCat(white, "v", black, ".rtbw"), "");
      const Position& sample = file.sample();
      if (!sample.occupied()) continue;
      EXPECT_TRUE(keys.insert(file.key()).second) << file.path();
      EXPECT_FALSE(sample.pieces(kPawn) & RankMask(7)) << file.path();
      for (const Square square : Squares(sample.pieces(kBlack))) {
        EXPECT_FALSE(sample.AttackersOf(square, kWhite, sample.occupied())) << file.path();
      }
    }
  }
  EXPECT_EQ(keys.size(), 145U + 365 + 1001);  // As published for up to 5, for 6 and for 7 pieces.
}

TEST(Tablebases, GiveThePublishedResults) {
  SKIP_WITHOUT_SHARED_DATA();
  const Tablebases tables(SharedData("syzygy").string());
  EXPECT_THAT(tables.inventory().faults, testing::IsEmpty());
  EXPECT_EQ(tables.inventory().wdl_files, 35);
  EXPECT_EQ(tables.inventory().most_pieces, 4);
  std::ifstream file(SharedData("suites/syzygy-probes.epd"));
  EpdReader reader(file);
  int count = 0;
  for (; const std::optional<GameText> line = reader.NextText(); ++count) {
    SCOPED_TRACE(line->text);
    const PgnGame record = ParseEpd(*line).value();
    const auto wdl = static_cast<Wdl>(std::stoi(record.operations.at("wdl")[0]) + 2);
    EXPECT_EQ(tables.ProbeWdl(record.start), wdl);
    const std::vector<Tablebases::MoveResult> moves = tables.ProbeDtz(record.start);
    ASSERT_EQ(std::ssize(moves), CountLegalMoves(record.start));
    if (moves.empty()) continue;
    const auto best = std::ranges::max(moves, {}, [](const Tablebases::MoveResult& move) {
      return std::pair(move.wdl, move.wdl > Wdl::kDraw ? -move.dtz : move.dtz);
    });
    EXPECT_EQ(best.wdl, wdl);
    EXPECT_NEAR(best.dtz, std::abs(std::stoi(record.operations.at("dtz")[0])), 1);
  }
  EXPECT_EQ(count, 200);
}

TEST(Tablebases, NameWhatTheyCannotUse) {
  const ScratchFolder folder;
  folder.Write("sub/KPvK.rtbw", std::string(3912, 'x'));
  const Tablebases tables(folder.path() + salvo::kPathListSeparator + folder.path("absent") +
                          salvo::kPathListSeparator + folder.path("sub"));
  EXPECT_THAT(tables.inventory().faults,
              testing::ElementsAre(testing::HasSubstr("subfolders"), testing::HasSubstr("No such"),
                                   testing::HasSubstr("KPvK.rtbw is incomplete")));
  EXPECT_EQ(tables.ProbeWdl(PositionOf("4k3/8/8/8/8/8/4P3/4K3 w")), std::nullopt);
}

TEST(Tablebases, NameAndAvoidEveryKindOfDamage) {
  SKIP_WITHOUT_SHARED_DATA();
  std::mt19937 random(1);
  for (const std::string kind : {".rtbw", ".rtbz"}) {
    const std::string whole = TableBytes("KQvKR" + kind);
    std::vector<std::string> damaged{
        whole.substr(0, 8192 + 16), whole.substr(0, 8192).append(whole.size() - 8192, '\0'),
        std::string(whole).replace(4096, 4096, 4096, '\0'), TableBytes("KQvKN" + kind)};
    for (int i = 0; i < 4; ++i) damaged.emplace_back(whole)[random() % whole.size()] ^= 1 << i;
    for (const std::string& bytes : damaged) {
      const ScratchFolder folder;
      CopyTables(folder, {"KQvK", "KRvK", "KQvKR"});
      const Tablebases tables(
          std::filesystem::path(folder.Write("KQvKR" + kind, bytes)).parent_path().string());
      EXPECT_THAT(tables.inventory().faults,
                  testing::ElementsAre(testing::HasSubstr("KQvKR" + kind)));
      EXPECT_TRUE(tables.ProbeDtz(PositionOf(kQueenAgainstRook)).empty());
      EXPECT_EQ(tables.ProbeWdl(PositionOf(kQueenAgainstRook)).has_value(), kind == ".rtbz");
      EXPECT_FALSE(tables.ProbeDtz(PositionOf(kLoneQueen)).empty());
    }
  }
}

TEST(Tablebases, VerifyLargerTablesWhenTheyAreNeeded) {
  SKIP_WITHOUT_SHARED_DATA();
  const ScratchFolder folder;
  CopyTables(folder, {"KQvKR"});
  folder.Write("KQvK.rtbw", Padded("KQvK.rtbw", 33));
  folder.Write("KRvK.rtbw", Padded("KRvK.rtbw", 17).replace(32, 100, 100, 'x'));
  std::vector<std::string> notices;
  const auto note = [&](const std::string& text) { notices.push_back(text); };
  {
    const Tablebases tables(folder.path(), note, folder.path("records"));
    EXPECT_THAT(tables.inventory().faults, testing::IsEmpty());
    // Only the capture of the queen leads into the damaged table.
    EXPECT_EQ(tables.ProbeWdl(PositionOf("8/2k5/8/8/1r6/8/1Q2K3/8 b")), std::nullopt);
    EXPECT_EQ(tables.ProbeWdl(PositionOf(kLoneQueen)), std::nullopt);
    while (!tables.ProbeWdl(PositionOf(kLoneQueen))) std::this_thread::yield();
  }
  EXPECT_EQ(
      Tablebases(folder.path(), note, folder.path("records")).ProbeWdl(PositionOf(kLoneQueen)),
      Wdl::kWin);
  EXPECT_THAT(notices, testing::ElementsAre(testing::HasSubstr("KRvK.rtbw is incomplete"),
                                            testing::HasSubstr("verifying")));
}

TEST(Tablebases, EachSeeOnlyTheirOwnAtOnce) {
  SKIP_WITHOUT_SHARED_DATA();
  const ScratchFolder folder;
  CopyTables(folder, {"KQvK", "KQvKR", "KQvKN"});
  folder.Write("KQvKR.rtbw", TableBytes("KQvKR.rtbw").replace(64, 4096, 4096, 'x'));
  const Tablebases few(folder.path());
  const Tablebases all(SharedData("syzygy").string());
  const Position takes_the_queen = PositionOf("8/2k5/8/8/2n5/8/1Q2K3/8 b");
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int round = 0; round < 200; ++round) {
        EXPECT_EQ(few.ProbeWdl(PositionOf(kLoneQueen)), Wdl::kWin);
        EXPECT_EQ(few.ProbeWdl(PositionOf(kQueenAgainstRook)), std::nullopt);
        EXPECT_EQ(few.ProbeWdl(takes_the_queen), std::nullopt);
        EXPECT_EQ(all.ProbeWdl(takes_the_queen), Wdl::kDraw);
        EXPECT_FALSE(all.ProbeDtz(PositionOf(kQueenAgainstRook)).empty());
      }
    });
  }
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(Tablebases(folder.path()).ProbeWdl(PositionOf(kLoneQueen)), Wdl::kWin);
  }
}

}  // namespace
}  // namespace chess
