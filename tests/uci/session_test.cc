#include "uci/session.h"

#include <gmock/gmock.h>

#include <random>
#include <sstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "backends/registry.h"
#include "lczero/gzip_file.h"
#include "lczero/network_writer.h"
#include "neural/models/generated_network.h"
#include "support/pattern_matchers.h"
#include "support/scratch_folder.h"
#include "support/shared_data.h"

namespace salvo {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;
using testing::StartsWith;

struct Transcript {
  std::vector<std::string> Starting(const std::string& prefix) const {
    std::vector<std::string> found;
    std::ranges::copy_if(lines, std::back_inserter(found),
                         [&](const std::string& line) { return line.starts_with(prefix); });
    return found;
  }
  std::vector<std::string> answers() const { return Starting("bestmove"); }
  std::vector<std::string> errors() const { return Starting("info string ERROR"); }
  std::string last_info() const {
    return Starting("info depth").at(Starting("info depth").size() - 1);
  }

  std::vector<std::string> lines;
};

// Semicolons separate the lines. A search that can end by itself is waited for.
Transcript Converse(const std::string& script) {
  std::istringstream in(
      "setoption name WeightsFile value <empty>\nsetoption name Hash value 64\n"
      "setoption name Threads value 2\n" +
      absl::StrReplaceAll(script, {{";", "\n"}}) + "\nwait\n");
  std::ostringstream out;
  Session(out, LoadBackend, BackendNames()).Run(in);
  return {absl::StrSplit(out.str(), '\n', absl::SkipEmpty())};
}

const auto kRealMove = HasPattern("^bestmove [a-h][1-8][a-h][1-8]");

TEST(Session, IdentifiesItselfWithoutLoadingAnything) {
  const Transcript uci = Converse("uci");
  EXPECT_THAT(uci.lines.front(), AllOf(StartsWith("id name Salvo"), HasSubstr("Lc0")));
  EXPECT_EQ(uci.lines.back(), "uciok");
  EXPECT_THAT(uci.Starting("info"), IsEmpty());
  EXPECT_THAT(uci.lines,
              Contains("option name NNCacheSize type spin default 2000000 min 0 max 999999999"));
}

TEST(Session, AcceptsEveryDefaultThatItAdvertises) {
  std::string script;
  for (const std::string& line : Converse("uci").Starting("option name")) {
    const size_t from = line.find(" default ");
    const std::string value = from == std::string::npos ? "" : line.substr(from + 9);
    absl::StrAppend(&script, "set", line.substr(0, line.find(" type ")), " value ",
                    value.substr(0, value.find(' ')), ";");
  }
  const Transcript run = Converse(script + "isready");
  EXPECT_THAT(run.errors(), IsEmpty());
  EXPECT_EQ(run.lines.back(), "readyok");
}

TEST(Session, AnswersFinishedGamesWithTheNullMove) {
  EXPECT_THAT(Converse("position fen R5k1/5ppp/8/8/8/8/8/6K1 b - - 1 1 moves;go").lines,
              AllOf(Contains("info depth 0 score mate 0"), Contains("bestmove 0000")));
  EXPECT_THAT(Converse("position fen 7k/5Q2/6K1/8/8/8/8/8 b - - 0 1;go nodes 1").lines,
              AllOf(Contains("info depth 0 score cp 0"), Contains("bestmove 0000")));
}

TEST(Session, NeverSearchesAnOlderPositionAndRecovers) {
  for (const std::string bad : {"fen P3k3/8/8/8/8/8/8/4K3 w - - 0 1", "fen 8/8/8/8/8/8/4R3/4K3 w",
                                "startpos moves e2e5", "", "startpos e2e4"}) {
    const Transcript run = Converse("position " + bad + ";go nodes 5;position startpos;go nodes 5");
    EXPECT_THAT(run.errors(), SizeIs(1)) << bad;
    EXPECT_THAT(run.answers(), ElementsAre("bestmove 0000", kRealMove)) << bad;
  }
}

TEST(Session, PlaysOnFromADrawThatCouldBeClaimed) {
  const Transcript run = Converse(
      "position startpos moves b1c3 b8c6 c3b1 c6b8 b1c3 b8c6 c3b1;go nodes 30;wait;"
      "position startpos moves b1c3 b8c6 c3b1 c6b8 b1c3 b8c6 c3b1 c6b8;go nodes 30;wait;"
      "position fen 4k3/8/8/8/8/8/8/R3K3 w - - 120 200;go nodes 30;wait;"
      "position fen 4k3/8/8/8/8/8/8/4K3 w;go");
  EXPECT_THAT(run.answers(), AllOf(SizeIs(4), Each(kRealMove)));
}

TEST(Session, DropsIllegalSearchMovesWithANotice) {
  const Transcript run =
      Converse("go nodes 20 searchmoves e7e5 h2h3;wait;go nodes 20 searchmoves a2a5");
  EXPECT_THAT(run.answers(), ElementsAre(StartsWith("bestmove h2h3"), kRealMove));
  EXPECT_THAT(run.Starting("info string Ignoring illegal"), SizeIs(2));
}

TEST(Session, AnswersEveryFormOfGoExactlyOnce) {
  for (const std::string go :
       {"go nodes 0", "go movetime 0", "go depth 0", "go depth 3", "go infinite;stop",
        "go;stop;stop", "go wtime -50 btime -50", "go wtime 300 btime 300 movestogo 1",
        "go nodes 5000000000;stop", "go wtime 3000000000 btime 3000000000;stop", "go nodes many",
        "go sideways", "go mate 2;stop", "GO  Nodes\t9\r", "go ponder movetime 1;ponderhit",
        "go ponder;stop", "go infinite;ucinewgame", "go infinite;quit"}) {
    EXPECT_THAT(Converse(go).answers(), ElementsAre(kRealMove)) << go;
  }
}

TEST(Session, HoldsAProvenMoveUntilItIsAskedFor) {
  for (const std::string go : {"go infinite", "go ponder"}) {
    const Transcript run =
        Converse("position fen 6k1/5ppp/8/8/8/8/8/R3K3 w;" + go + ";wait;isready;stop");
    EXPECT_EQ(run.lines.back(), "bestmove a1a8");
    EXPECT_THAT(run.last_info(), HasSubstr("score mate 1 "));
  }
}

TEST(Session, UsesFixedLimitsInFull) {
  EXPECT_THAT(Converse("go nodes 2000").last_info(), HasSubstr(" nodes 2000 "));
  EXPECT_THAT(Converse("go nodes 500 searchmoves h2h3").last_info(), HasSubstr(" nodes 500 "));
  const Clock::time_point start = Clock::now();
  Converse("go movetime 300");
  EXPECT_GE(Clock::now() - start, Milliseconds(100));
}

TEST(Session, ShowsLinesAndStatisticsAsLc0Does) {
  const Transcript run = Converse(
      "setoption name MultiPV value 500;setoption name UCI_ShowWDL value true;"
      "setoption name VerboseMoveStats value true;position fen 4k3/8/8/8/8/8/8/4K2R w K;go nodes "
      "9");
  EXPECT_THAT(run.last_info(),
              FitsPattern("info depth [0-9]+ seldepth [0-9]+ time [0-9]+ nodes 9 score cp -?[0-9]+ "
                          "wdl [0-9]+ [0-9]+ [0-9]+ nps [0-9]+ tbhits 0 multipv 15 pv [a-h1-8]+"));
  EXPECT_THAT(run.Starting("info string e1h1  (103 ) N: "), SizeIs(1));
  const auto last = run.lines.rbegin();
  EXPECT_THAT(last[1], StartsWith("info string node  (  15) N:       9 (+ 0) (P: "));
  EXPECT_THAT(last[2], StartsWith("info string " + last[0].substr(9, 2)));
}

TEST(Session, ShowsEveryMoveOfATablebasePositionWithTheWinsFirst) {
  SKIP_WITHOUT_SHARED_DATA();
  const Transcript run = Converse(
      absl::StrCat("setoption name SyzygyPath value ", SharedData("syzygy").string(),
                   ";setoption name MultiPV value 500;setoption name LogLiveStats value true;"
                   "position fen 4k3/8/8/8/8/8/4P3/4K3 w;go infinite;stop"));
  EXPECT_THAT(run.lines, Contains(HasSubstr("35 WDL and 35 DTZ files")));
  const std::vector<std::string> lines = run.Starting("info depth");
  const auto win = HasPattern("score cp 19999 .* tbhits 6 .* pv e1[df]2");
  const auto draw = HasSubstr("score cp 0 ");
  EXPECT_THAT(std::vector(lines.end() - 6, lines.end()),
              ElementsAre(win, win, draw, draw, draw, draw));
}

TEST(Session, SpellsCastlingAsTheGuiExpects) {
  const std::string search = "position fen 4k3/8/8/8/8/8/8/4K2R w K;go nodes 1 searchmoves e1g1";
  EXPECT_THAT(Converse(search).answers(), ElementsAre("bestmove e1g1"));
  EXPECT_THAT(Converse("setoption name UCI_Chess960 value true;" + search).answers(),
              ElementsAre("bestmove e1h1"));
}

TEST(Session, CountsPerftAsStockfishDoes) {
  const Transcript run = Converse("go perft 3;go perft 99");
  EXPECT_THAT(run.lines, AllOf(Contains("e2e4: 600"), Contains("Nodes searched: 8902")));
  EXPECT_THAT(run.errors(), ElementsAre(HasSubstr("depth from 1 to 12")));
}

TEST(Session, RefusesBadOptionsByName) {
  const Transcript run = Converse(
      "setoption name Colour value blue;setoption name CPuct value nan;setoption value true;"
      "setoption name threads value 129;setoption name HistoryFill value maybe;uci");
  EXPECT_THAT(run.errors(), ElementsAre(HasSubstr("'Colour'"), HasSubstr("CPuct must be a number"),
                                        HasSubstr("name NAME"), HasSubstr("from 0 to 128"),
                                        HasSubstr("no, fen_only, always")));
  EXPECT_THAT(run.lines, Contains(StartsWith("option name Threads type spin default 2 ")));
}

TEST(Session, PlaysOnlyWithANetworkThatWasNamedAndTakesOddPaths) {
  const ScratchFolder folder;
  const std::string good =
      folder.Write("my value  é/n", lczero::Gzip(lczero::SerializeExactly(GenerateNetworkFile())));
  const std::string bad =
      folder.Write("half.pb", lczero::SerializeExactly(GenerateNetworkFile()).substr(0, 999));
  const Transcript run =
      Converse("setoption name WeightsFile value " + bad +
               ";isready;go nodes 3;wait;"
               "setoption name weightsfile value " +
               good + "\r;go nodes 3;wait;setoption name WeightsFile value " + bad + ";go nodes 3");
  EXPECT_THAT(run.errors(), AllOf(SizeIs(3), Each(AllOf(HasSubstr(bad), HasSubstr("truncated")))));
  EXPECT_THAT(run.Starting("info string Using backend"),
              ElementsAre(EndsWith(good), EndsWith(good + " meanwhile")));
  EXPECT_THAT(run.answers(), ElementsAre("bestmove 0000", kRealMove, kRealMove));
}

TEST(Session, WarnsOfANetworkThatOverflows) {
  lczero::NetworkFile file = GenerateNetworkFile();
  for (const char* name : {"input/weights", "residual/0/conv1/weights"}) {
    for (float& weight : file.tensors[name]) weight *= 1e30f;
  }
  const ScratchFolder folder;
  const Transcript run =
      Converse("setoption name VerboseMoveStats value true;setoption name WeightsFile value " +
               folder.Write("net", lczero::SerializeExactly(file)) + ";go nodes 20");
  EXPECT_THAT(run.errors(), ElementsAre(HasSubstr("not finite")));
  EXPECT_THAT(run.lines, Each(Not(HasSubstr("nan"))));
  EXPECT_THAT(run.answers(), ElementsAre(kRealMove));
}

TEST(Session, ReadsInputAsEditorsSaveIt) {
  std::istringstream in("\xef\xbb\xbfUCI\r\n\r\nposition\xc2\xa0startpos\r  isready ");
  std::ostringstream out;
  Session(out, LoadBackend, BackendNames()).Run(in);
  EXPECT_THAT(out.str(),
              AllOf(HasSubstr("uciok\n"), EndsWith("readyok\n"), Not(HasSubstr("ERROR"))));
}

TEST(Session, SkipsALineOverTheLimit) {
  const Transcript run = Converse("position startpos moves" +
                                  std::string(Session::kMaxLineBytes, ' ') + "e2e4;go nodes 1");
  EXPECT_THAT(run.errors(), ElementsAre(HasSubstr("over 1 MiB")));
  EXPECT_THAT(run.answers(), ElementsAre("bestmove 0000"));
}

TEST(Session, AnswersEachGoAmongRandomLines) {
  const std::vector<std::string> commands{"position", "go",        "setoption name",
                                          "stop",     "ponderhit", "\xff\x01"};
  const std::vector<std::string> words = absl::StrSplit(
      "startpos fen moves e2e4 e7e5 4k3/8/8/8/8/8/8/4K2R w K - nodes depth wtime ponder infinite "
      "searchmoves value MultiPV ClearTree Backend random 0 1 -1 9223372036854775807 pv \xc3",
      ' ');
  std::mt19937 random(1);
  std::string script;
  size_t searches = 0;
  for (int line = 0; line < 400; ++line) {
    const std::string& command = commands[random() % commands.size()];
    searches += command == "go" ? 1 : 0;
    script += command;
    for (size_t count = random() % 5; count > 0; --count)
      script += " " + words[random() % words.size()];
    script += line % 9 == 0 ? ";position startpos;" : ";";
  }
  const Transcript run = Converse(script + "stop");
  EXPECT_THAT(run.answers(), SizeIs(searches));
  EXPECT_THAT(run.Starting("info string"),
              Each(AllOf(Not(HasSubstr(" pv ")), Not(HasSubstr("\xff")))));
}

}  // namespace
}  // namespace salvo
