#include "chess/epd.h"

#include <sstream>

#include "chess/fen.h"
#include "support/status_matchers.h"

namespace chess {
namespace {

absl::StatusOr<std::vector<EpdRecord>> EpdFrom(const std::string& text) {
  std::istringstream in(text);
  return ReadEpd(in);
}

TEST(Epd, ReadsAFileAsPeopleSaveIt) {
  const auto records = EpdFrom(
      "\xef\xbb\xbfMy suite\r\n\r\n# A comment\r\n"
      "  4k3/8/8/8/8/8/8/4K2R  w K -\tBM O-O Rh8+ ; id \"one; two\"\r\n"
      "4k3/8/8/8/8/8/8/4K2R b - - 7 30 am Kd8;\r4k3/8/8/8/8/8/8/4K2R w");
  ASSERT_OK(records);
  ASSERT_EQ(records->size(), 3U);
  EXPECT_EQ(records->at(0).line, 4);
  EXPECT_THAT(records->at(0).operations.at("bm"), testing::ElementsAre("O-O", "Rh8+"));
  EXPECT_THAT(records->at(0).operations.at("id"), testing::ElementsAre("one; two"));
  EXPECT_EQ(ToFen(records->at(1).position), "4k3/8/8/8/8/8/8/4K2R b - - 7 30");
  EXPECT_THAT(records->at(1).operations.at("am"), testing::ElementsAre("Kd8"));
}

TEST(Epd, NamesTheLineThatIsWrong) {
  const std::string good = "4k3/8/8/8/8/8/8/4K2R w - - bm Rh8;\n";
  EXPECT_FAILS(EpdFrom(good + "4k3/8/8/8 w - - bm Rh8;"), "line 2: ");
  EXPECT_FAILS(EpdFrom(good + good + "stray words"), "line 3: ");
  EXPECT_FAILS(EpdFrom(std::string(100'000, 'x')), "over 64 KiB");
  EXPECT_FAILS(EpdFrom(std::string("4\0k\0", 4)), "not UTF-8");
}

}  // namespace
}  // namespace chess
