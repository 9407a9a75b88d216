#include <random>
#include <sstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "chess/pgn_reader.h"
#include "support/games.h"
#include "support/pattern_matchers.h"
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

TEST(Pgn, KeepsTheGamesAroundOneThatIsCutAtAnyByte) {
  const std::string tags = "[White \"A\"]\n[Black \"B\"]\n[Result \"1-0\"]\n\n";
  const std::string cut = tags + "1. e4 {+0.3} e5 (1... c5 {open}) 2. Nf3 {+0.2} Nc6 1-0";
  const std::string other = "[White \"C\"]\n[Result \"*\"]\n\n1. d4 { book } 1... d5 2. c4 *\n\n";
  for (const std::string& joint : {std::string(), std::string(3, '\0')}) {
    for (size_t length = 1; length < cut.size(); ++length) {
      SCOPED_TRACE(cut.substr(0, length));
      const std::vector<std::string> games =
          Reread(absl::StrCat(other, cut.substr(0, length), joint, other));
      ASSERT_THAT(games, ElementsAre(other, testing::StartsWith("game 2"), other));
    }
  }
}

TEST(Pgn, TellsGamesApartWithoutTagsOrResults) {
  const auto game = [](const char* moves) {
    return absl::StrCat("[Result \"*\"]\n\n", moves, " *\n\n");
  };
  EXPECT_THAT(Reread("My lines\n1. e4 e5\n1. d4 d5\n\n1. c4 {cut\n\n1. g3 {x}\n1. ... g6"),
              ElementsAre(game("1. e4 e5"), game("1. d4 d5"), HasSubstr("never closed"),
                          game("1. g3 { x } 1... g6")));
  EXPECT_THAT(Reread("1. e4 e5 1. d4 d5 *\n23. Nf3 d5 *\n1. e4 {cut e5 2. Nf3 {x} Nc6 *"),
              ElementsAre(HasSubstr("start again"), HasSubstr("start of the game is missing"),
                          HasSubstr("never closed")));
  EXPECT_THAT(Reread(std::string("1. e4 *\n\0\n1. d4 *", 17)),
              ElementsAre(game("1. e4"), HasSubstr("damaged"), game("1. d4")));
}

TEST(Pgn, NoticesAGameThatMayLackItsEnd) {
  std::string notice;
  ASSERT_OK(
      ParsePgn({"[Result \"1-0\"]\n1. e4\n"}, [&](const std::string& text) { notice = text; }));
  EXPECT_THAT(notice, HasSubstr("may be missing"));
}

TEST(Pgn, ReadsWhatArbitersBooksAndWordProcessorsWrite) {
  const std::pair<const char*, const char*> cases[] = {
      {"[Result \"0-0\"]\n\n0-0", "[Result \"0-0\"]\n\n*"},
      {"[Result \"+:-\"] 1. e4 +:- {absent}", "1. e4 { absent } *"},
      {"[Result \"½–½\"] 1. e4 ½ - ½", "[Result \"1/2-1/2\"]\n\n1. e4 1/2-1/2"},
      {"1. e4± e5 ∞ 2. Nf3+- Nc6?!=+ 3. a3??? *",
       "1. e4 $16 1... e5 $13 2. Nf3 $18 2... Nc6 $6 $15 3. a3 $4 *"},
      {"1. ♘f3 1…d5 2. e4, d:e4 1–0", "1. Nf3 d5 2. e4 dxe4 1-0"},
      {"1.e4 a6 2.e5 d5 3.e×d6e.p. f5 4.Qh5+= *", "3. exd6 f5 4. Qh5+ $10 *"},
      {"[FEN \"4k3/P7/8/8/8/8/8/4K2R w K\"] 1.0–0 Kd7 2.a8/Q *", "1. O-O Kd7 2. a8=Q *"},
      {"[Event \"Cup\\\"] [Time-Control \"5\"] *", "[Event \"Cup\\\\\"]\n[Time-Control \"5\"]\n"},
      {"[Event “Cup”]\n[ECO \"A\"]\n[ECO \"B\"]\n*", "[Event \"Cup\"]\n[ECO \"A\"]\n[ECO \"B\"]\n"},
      {"1. e4 {as in\n[Event \"x\"]\n1. e4} {a {b} *",
       "1. e4 { as in [Event \"x\"] 1. e4 } { a (b } *"}};
  for (const auto& [text, written] : cases)
    EXPECT_THAT(Reread(text), ElementsAre(HasSubstr(written)));
}

TEST(Pgn, GoesOnAfterAnOverlongGame) {
  EXPECT_THAT(
      Reread("[Event \"A\"] 1. e4 {" + std::string(9 << 20, 'x') + "} *\n[Event \"B\"] 1. d4 *"),
      ElementsAre(HasSubstr("over 4 MiB"), HasSubstr("\n1. d4 *")));
}

TEST(Pgn, KeepsACommandOnOneLine) {
  for (size_t length = 60; length < 80; ++length) {
    PgnGame game;
    game.preamble = {{Annotation::kComment, std::string(length - 3, 'x') + " y [%eval 0.25] y"}};
    EXPECT_THAT(ToPgn(game), HasSubstr("[%eval 0.25]"));
    EXPECT_THAT(ToPgn(game), testing::Not(HasPattern("[^\n]{80}")));
  }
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
