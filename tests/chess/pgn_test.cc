#include <random>
#include <sstream>

#include "absl/strings/str_replace.h"
#include "chess/pgn_reader.h"
#include "support/games.h"
#include "support/status_matchers.h"

namespace chess {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Each game written out again, or its error.
std::vector<std::string> Reread(const std::string& text) {
  std::istringstream in(text);
  PgnReader reader(in);
  std::vector<std::string> games;
  while (const auto game = reader.Next())
    games.push_back(game->ok() ? ToPgn(**game) : salvo::MessageOf(*game));
  return games;
}

constexpr const char* kTidy =
    "[White \"A \\\"B\\\" \\\\\"]\n[Result \"1-0\"]\n\n{ first } 1. e4 $1 { a (b } ( 1. d4 { c) } "
    "( 1. c4 ) ) 1... e5 2. -- Nc6 1-0\n\n";

TEST(Pgn, KeepsWhatAGameSays) { EXPECT_THAT(Reread(kTidy), ElementsAre(kTidy)); }

TEST(Pgn, ReadsFilesAsTheyAreReallySaved) {
  for (const char* ending : {"\n", "\r\n", "\r"}) {
    const std::string messy =
        "\xef\xbb\xbfMy games, 2 of them\n%skipped\n [White  \"A \"B\" \\\\\" ]\n\n[Result "
        "\"1-0\"]{first}1.E4!;a (b\n(1. d4{c)}(1. c4))1...e7e5 2.Z0 nc6\n";
    EXPECT_THAT(
        Reread(absl::StrReplaceAll(messy + messy.substr(messy.find(" [")), {{"\n", ending}})),
        ElementsAre(kTidy, kTidy));
  }
}

TEST(Pgn, NamesABadGameAndGoesOn) {
  const std::pair<std::string, const char*> cases[] = {
      {"\n1. e4 e4 *", "game 1 (W - ), line 3: 'e4' is not one legal move"},
      {"1. e4 { open", "comment is never closed"},
      {"1. e4 ( 1. d4", "variation is never closed"},
      {"1. e4 )", "closes no variation"},
      {"[FEN \"8/8\"] *", "invalid FEN"},
      {"[Variant \"Atomic\"] 1. e4", "'atomic' is not chess"},
      {"[Round 1]\n1. e4", "tag is not"},
      {std::string(300, '('), "nested over 256"},
      {"1. f3 e5 2. a3 Qh4+ 3. --", "'--' is not"}};
  for (const auto& [text, cause] : cases) {
    EXPECT_THAT(Reread("[White \"W\"]\n" + text + "\n[Event \"E\"]\n1. d4 *"),
                ElementsAre(HasSubstr(cause), HasSubstr("\n1. d4 *")));
  }
  EXPECT_THAT(Reread(std::string(5 << 20, 'x')), ElementsAre(HasSubstr("over 4 MiB")));
  EXPECT_THAT(Reread(std::string("\xff\xfe[\0E\0", 6)), ElementsAre(HasSubstr("UTF-16")));
}

TEST(Pgn, KeepsTextFromBecomingMovesOrTags) {
  PgnGame game;
  game.tags = {{"White", "x\"]\n[Black \"y"}};
  game.preamble = {{Annotation::kComment, "} 1. e4 {" + std::string(70, 'x') + " [Event \"z\"]"}};
  std::istringstream in(ToPgn(game));
  const PgnGame read = PgnReader(in).Next()->value();
  EXPECT_EQ(read.Tag("white"), "x\"] [Black \"y");
  EXPECT_TRUE(read.moves.empty());
}

TEST(Pgn, RereadsWhatItWritesOfAnyDamagedGame) {
  std::mt19937 random(1);
  int readable = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string text = kTidy;
    for (int change = 0; change < 2; ++change)
      text[random() % text.size()] = "{}()[]\";$% \n.1e-"[random() % 16];
    for (const std::string& game : Reread(text)) {
      if (!game.starts_with('[')) continue;
      ASSERT_THAT(Reread(game), ElementsAre(game)) << text;
      ++readable;
    }
  }
  EXPECT_GT(readable, 200);
}

}  // namespace
}  // namespace chess
