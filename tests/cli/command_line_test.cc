#include <gmock/gmock.h>

#include <cstdlib>
#include <sstream>

#include "lczero/gzip_file.h"
#include "lczero/network_writer.h"
#include "neural/models/generated_network.h"
#include "support/pattern_matchers.h"
#include "support/scratch_folder.h"
#include "system/files.h"

namespace salvo {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class CommandLine : public testing::Test {
 protected:
  // Runs the real program in the scratch folder, and returns both of its output streams.
  std::string Salvo(const std::string& arguments, const std::string& input = "", int status = 0) {
    folder.Write("input", input);
    SetEnvironment("XDG_DATA_HOME=data");
    SetEnvironment("XDG_DATA_DIRS=data");
    // In words that both sh and Windows' cmd take. The latter drops a quote at the very start.
    const std::filesystem::path program = std::filesystem::absolute(SALVO_PROGRAM).make_preferred();
    const std::string command =
        "cd . && \"" + program.string() + "\" " + arguments + " <input >output 2>&1";
    const std::filesystem::path home = std::filesystem::current_path();
    std::filesystem::current_path(folder.path());
    const int result = std::system(command.c_str());
    std::filesystem::current_path(home);
    std::ostringstream output;
    output << std::ifstream(folder.path("output")).rdbuf();
    EXPECT_THAT(result, testing::AnyOf(status, status << 8)) << arguments << "\n" << output.str();
    return output.str();
  }

  ScratchFolder folder;
  std::string network = folder.Write(
      "net", lczero::Gzip(lczero::SerializeExactly(GenerateNetworkFile({.blocks = 2}))));
};

TEST_F(CommandLine, TakesLc0sFlags) {
  EXPECT_THAT(Salvo("--weights=net --minibatch-size=512 -t 3 --backend=cpu --nncache=2000000 "
                    "--no-chess960 --show-wdl --logfile=log",
                    "go nodes 200\nwait\n"),
              AllOf(HasSubstr("3 threads"), HasSubstr(" nodes 200 "), HasSubstr(" wdl "),
                    HasSubstr("bestmove ")));
  EXPECT_GT(std::filesystem::file_size(folder.path("log")), 0U);
}

TEST_F(CommandLine, FindsANetworkInLc0sFolder) {
  folder.Write("data/lc0/networks/3f2a",
               lczero::SerializeExactly(GenerateNetworkFile({.channels = 64})));
  folder.Write("data/lc0/newer-but-no-network", std::string(600'000, 'x'));
  EXPECT_THAT(Salvo("", "isready\n"), AllOf(HasSubstr("with network data"), HasSubstr("3f2a")));
}

TEST_F(CommandLine, HelpsAndGivesItsVersion) {
  EXPECT_THAT(Salvo("--help"), AllOf(HasSubstr("backendbench"), HasSubstr("--minibatch-size")));
  EXPECT_THAT(Salvo("benchmark -h"), HasSubstr("--num-positions"));
  EXPECT_THAT(Salvo("--version"), HasPattern("^Salvo [0-9]+\\."));
}

TEST_F(CommandLine, FailsWithOneLineThatNamesTheCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"--colour=blue", "Unknown command line flag: --colour"},
      {"--threads=-1", "--threads must be a whole number from 0 to 128"},
      {"-w", "-w needs a value"},
      {"dance", "unknown command 'dance'"},
      {"benchmark --weights=absent", "'absent': No such file"},
      {"bench --fen=8/8", "invalid FEN"},
      {"backendbench --weights=.", "directory"},
      {"describenet --weights=input", "empty"}};
  for (const auto& [arguments, cause] : cases) {
    const std::string output = Salvo(arguments, "", /*status=*/1);
    EXPECT_THAT(output, HasSubstr(cause));
    EXPECT_EQ(std::ranges::count(output, '\n'), 1) << output;
  }
}

TEST_F(CommandLine, BenchmarkPrintsLc0sLines) {
  EXPECT_THAT(Salvo("benchmark -b random --nodes=50 --movetime=-1"),
              AllOf(HasSubstr("\n\nPosition: 34/34 "),
                    HasPattern("Benchmark time [0-9]+ ms, 50 nodes, [0-9]+ nps, move [a-h]"),
                    HasPattern("=\nTotal time \\(ms\\) : [0-9]+\nNodes searched  : [0-9]+\n"
                               "Nodes/second    : [0-9]+\n$")));
}

TEST_F(CommandLine, BenchIsASignatureOfTheSearch) {
  const auto signature = [this](const std::string& flags) {
    const std::string output = Salvo("bench -b trivial --num-positions=1 " + flags);
    return std::stoi(output.substr(output.find(':', output.find("Nodes searched")) + 1));
  };
  const int plain = signature("");
  EXPECT_EQ(signature(""), plain);
  EXPECT_NE(signature("--cpuct=1.8"), plain);
}

TEST_F(CommandLine, BackendBenchPrintsARowForEachSize) {
  EXPECT_THAT(
      Salvo("backendbench -w net --batches=3 --max-batch-size=5 --batch-step=2"),
      HasPattern("size, mean nps, mean ms,.*first mean\n   1,[^\n]+\n   3,[^\n]+\n   5,[^\n]+\n$"));
}

TEST_F(CommandLine, SelfTestAccountsForEveryBackend) {
  EXPECT_THAT(Salvo("selftest --quick --shape=1x8"),
              AllOf(HasPattern("\ncpu +isa=[a-z0-9-]+,precision=fp32 +ok .*\\(64\\)"),
                    HasPattern("\ntensor-core +(ok|not run) ")));
}

TEST_F(CommandLine, CountsWhatItSolvesOfASuite) {
  const std::string mate = "6rk/6pp/8/6N1/8/8/8/K7 w - - ";
  folder.Write("suite", mate + "bm Nf7#; id \"smothered\";\n" + mate + "am Nf7;\n" + mate +
                            "bm #1;\n" + mate + "dm 2;\n");
  EXPECT_THAT(Salvo("benchmark --backend=random --nodes=50 --suite=suite"),
              AllOf(HasSubstr("1/4 solved     Nf7#    smothered\n2/4 unsolved"),
                    HasSubstr("Solved          : 2 of 4\nFalse mates     : 1\n")));
  folder.Write("suite", "\n" + mate + "bm Qh5;");
  EXPECT_THAT(Salvo("benchmark --suite=suite", "", /*status=*/1),
              HasSubstr("suite: line 2: bm 'Qh5'"));
}

TEST_F(CommandLine, DescribesANetwork) {
  EXPECT_THAT(
      Salvo("describenet -w net"),
      AllOf(HasSubstr(" Blocks: 2\n"), HasSubstr(" Filters: 16\n"), HasSubstr("VALUE_WDL")));
}

}  // namespace
}  // namespace salvo
