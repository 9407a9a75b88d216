#include "chess/epd.h"

#include <sstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "support/status_matchers.h"

namespace chess {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Each line's FEN and operations, or its error.
std::vector<std::string> RereadEpd(const std::string& text) {
  std::istringstream in(text);
  EpdReader reader(in);
  std::vector<std::string> lines;
  while (const std::optional<GameText> line = reader.NextText()) {
    const absl::StatusOr<PgnGame> game = ParseEpd(*line);
    lines.push_back(game.ok() ? game->Tag("Event") + ": " + ToFen(game->start)
                              : salvo::MessageOf(game));
    if (game.ok() && game->operations.contains("bm")) {
      lines.back() += " " + absl::StrJoin(game->operations.at("bm"), "|");
    }
  }
  return lines;
}

TEST(Epd, ReadsAFileAsPeopleSaveIt) {
  EXPECT_THAT(RereadEpd("\xef\xbb\xbfMy suite\r\n\r\n# A comment\r\n"
                        "  4k3/8/8/8/8/8/8/4K2R  w K -\tBM O-O Rh8+ ; id \"one; two\"\r\n"
                        "4k3/8/8/8/8/8/8/4K2R b - - 7 30 bm Kd8;\r4k3/8/8/8/8/8/8/4K2R w\n"
                        "4k3/8/8/8/8/8/R7/4K3 w - - hmvc 97; fmvn 80;"),
              ElementsAre("one; two: 4k3/8/8/8/8/8/8/4K2R w K - 0 1 O-O|Rh8+",
                          "line 5: 4k3/8/8/8/8/8/8/4K2R b - - 7 30 Kd8",
                          "line 6: 4k3/8/8/8/8/8/8/4K2R w - - 0 1",
                          "line 7: 4k3/8/8/8/8/8/R7/4K3 w - - 97 80"));
}

TEST(Epd, NamesABrokenLineAndGoesOn) {
  const std::string good = "4k3/8/8/8/8/8/8/4K2R w - - bm Rh8;\n";
  const std::pair<std::string, const char*> cases[] = {
      {"4k3/8/8/8 w - - bm Rh8;\n", "line 2: invalid FEN"},
      {"stray words\n", "line 2: invalid FEN"},
      {"4k3/8/8/8/8/8/8/4K2R w - - hmvc x;\n", "line 2: invalid FEN: the move counters"},
      {"4k3/8/8/8/8/8/8/4K2R w - - bm R" + good, "line 2: it runs into another"},
      {std::string(200'000, 'x') + "\n", "line 2: it is over 64 KiB"},
      {std::string("4\0k\0\n", 5), "line 2: it is damaged or not text"}};
  for (const auto& [line, cause] : cases) {
    EXPECT_THAT(RereadEpd(absl::StrCat(good, line, good)),
                ElementsAre(HasSubstr("line 1: 4k3"), HasSubstr(cause), HasSubstr("line 3: 4k3")));
  }
}

}  // namespace
}  // namespace chess
