// The program: finds the command that the first argument names, and runs it.
#include <iostream>
#include <vector>

#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "base/suggestion.h"
#include "cli/subcommands.h"
#include "system/terminal.h"

namespace salvo {
namespace {

struct Subcommand {
  const char* name;
  const char* operands;
  const char* summary;
  absl::Status (*run)(const Invocation&);
};

absl::Status PrintOptionReference(const Invocation& invocation);

constexpr Subcommand kSubcommands[] = {
    {"analyse", "GAMES.pgn... ", "Annotates games or positions.", RunAnalyse},
    {"selfplay", "",
     "Plays games for training, or a match. Prefix a side's flags, as in --player2.weights=FILE.",
     RunSelfPlay},
    {"data", "PATH... ",
     "Checks and summarises training files or, with --dir, converts games to them.", RunData},
    {"train", "", "Trains a network.", RunTrain},
    {"evaluate", "DATA... ", "Scores networks on the moves and results of PGN or training files.",
     RunEvaluate},
    {"loop", "", "Repeats self-play, training and a match.", RunLoop},
    {"benchmark", "", "Searches a set of positions and reports nodes a second.", RunBenchmark},
    {"bench", "", "A short benchmark whose node count is the same on every run.", RunBench},
    {"backendbench", "", "Reports a backend's evaluations a second by batch size.",
     RunBackendBench},
    {"compare", "A.json B.json... ", "Tabulates reference benchmarks side by side.", RunCompare},
    {"selftest", "", "Checks and times every backend that this machine can run.", RunSelfTest},
    {"describenet", "", "Describes a network file.", RunDescribeNet},
    {"leela2onnx", "", "Writes a network as an ONNX model.", RunLeelaToOnnx},
    {"onnx2leela", "", "Wraps an ONNX model in a network file.", RunOnnxToLeela},
    {"options", "", "Prints the reference of all options, in Markdown.", PrintOptionReference},
};

// lc0's names for its ways to choose a move, and any flag that comes to the same.
constexpr std::pair<const char*, const char*> kModes[] = {{"classic", nullptr},
                                                          {"dag-preview", nullptr},
                                                          {"policyhead", "--node-limit=1"},
                                                          {"valuehead", "--one-ply"}};

std::string MainUsage() {
  std::string usage =
      "Salvo is a chess engine that plays with lc0's networks, or with its own.\n\n"
      "Usage: salvo [flags]             Speaks UCI to a chess GUI.\n"
      "       salvo COMMAND [flags]     See salvo COMMAND --help.\n"
      "       salvo --version\n\n"
      "Example: salvo --weights=maia-1900.pb.gz\n\nCommands:\n";
  for (const Subcommand& command : kSubcommands) {
    absl::StrAppendFormat(&usage, "  %-14s%s\n", command.name, command.summary);
  }
  return usage;
}

absl::Status PrintOptionReference(const Invocation& invocation) {
  if (const auto exit = invocation.Parse(OptionSet())) return *exit;
  std::set<std::string> seen;
  std::cout << "# Options\n\nThis page is the output of `salvo options`. A command's table leaves "
               "out the options that an earlier\n"
               "one shows with the same default; `salvo COMMAND --help` lists all that it "
               "takes.\n\n## salvo\n\n";
  RETURN_IF_ERROR(RunUci({"", {}, &seen}));
  for (const Subcommand& command : kSubcommands) {
    if (command.run == PrintOptionReference || command.run == RunCompare) continue;
    std::cout << "\n## salvo " << command.name << "\n\n" << command.summary << "\n\n";
    RETURN_IF_ERROR(command.run({"", {}, &seen}));
  }
  return absl::OkStatus();
}

absl::Status Run(std::vector<std::string> arguments) {
  const std::string first = arguments.empty() ? "-" : arguments[0];
  if (first == "--version") {
    std::cout << "Salvo " SALVO_VERSION "\n";
    return absl::OkStatus();
  }
  if (first.starts_with('-')) return RunUci({MainUsage(), arguments});
  arguments.erase(arguments.begin());
  std::vector<std::string> names;
  for (const auto& [mode, flag] : kModes) {
    if (first != names.emplace_back(mode)) continue;
    if (flag) arguments.insert(arguments.begin(), flag);
    return RunUci({MainUsage(), arguments});
  }
  for (const Subcommand& command : kSubcommands) {
    if (first != names.emplace_back(command.name)) continue;
    return command.run({absl::StrFormat("Usage: salvo %s %s[flags]\n%s\n", first, command.operands,
                                        command.summary),
                        arguments});
  }
  const std::string suggestion = DidYouMean(first, names);
  return absl::InvalidArgumentError("unknown command '" + first + "'" +
                                    (suggestion.empty() ? "; see salvo --help" : suggestion));
}

}  // namespace
}  // namespace salvo

int main(int argc, char** argv) {
  constexpr int kEndedByCtrlC = 130;  // 128 + SIGINT, as shells report it.
  absl::Status status;
  const bool printed = salvo::RunWithCheckedOutput([&] {
    status = salvo::Run({argv + 1, argv + argc});
  });
  if (status.ok()) return printed ? 0 : 1;
  salvo::PrintNotice("salvo: " + std::string(status.message()));
  return printed && absl::IsCancelled(status) ? kEndedByCtrlC : 1;
}
