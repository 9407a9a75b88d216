#include "cli/suite.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/status_macros.h"
#include "chess/notation.h"
#include "chess/pgn_scanner.h"
#include "games/game_files.h"

namespace salvo {
namespace {

absl::StatusOr<Problem> ProblemOf(const games::FoundGame& found, const Notifier& notify) {
  ASSIGN_OR_RETURN(chess::PgnGame record, found.Parse(notify));
  const std::string line = absl::StrCat(found.file, ": line ", found.text.line);
  Problem problem{record.Tag("Event"), record.start};
  for (const std::string opcode : {"bm", "am", "dm"}) {
    for (const std::string& operand : record.operations[opcode]) {
      const std::string word = chess::PlainWord(absl::StripSuffix(operand, ","));
      // Some suites give a mate's distance as the best move, as in "bm #3".
      const bool is_mate = opcode == "dm" || word.starts_with('#');
      if (is_mate && absl::SimpleAtoi(absl::StripPrefix(word, "#"), &problem.mate)) continue;
      std::optional<chess::Move> move = chess::ParseSan(record.start, word);
      if (!move) move = chess::ParseUci(record.start, word);
      if (is_mate || !move) {
        return absl::InvalidArgumentError(
            absl::StrCat(line, ": ", opcode, " '", word, "' is neither a legal move nor a mate"));
      }
      (opcode == "bm" ? problem.best : problem.to_avoid).push_back(*move);
    }
  }
  if (problem.best.empty() && problem.to_avoid.empty() && problem.mate == 0) {
    return absl::InvalidArgumentError(line + ": the position has no bm, am or dm");
  }
  return problem;
}

}  // namespace

Problem::Verdict Problem::Judge(const Edge& choice) const {
  if (mate != 0) {
    if (!choice.proof.is_mate()) return Verdict::kUnsolved;
    const int moves = choice.proof.moves_to_mate();
    // No proof can be shorter than the shortest mate, or for the other side.
    const bool possible =
        choice.proof.wins() ? mate > 0 && moves >= mate : mate < 0 && moves <= mate;
    if (!possible) return Verdict::kFalseMate;
  }
  const bool right = (best.empty() || std::ranges::count(best, choice.move) > 0) &&
                     std::ranges::count(to_avoid, choice.move) == 0;
  return right ? Verdict::kSolved : Verdict::kUnsolved;
}

absl::StatusOr<std::vector<Problem>> ReadSuite(const std::string& path, const std::string& encoding,
                                               const Notifier& notify) {
  games::GameFiles file({path}, encoding, notify);
  std::vector<Problem> problems;
  while (const std::optional<games::FoundGame> found = file.NextUnparsed()) {
    const absl::StatusOr<Problem> problem = ProblemOf(*found, notify);
    if (problem.ok()) problems.push_back(*problem);
    if (!problem.ok()) notify(absl::StrCat("Skipping ", problem.status().message()));
  }
  RETURN_IF_ERROR(file.status());
  if (problems.empty())
    return absl::InvalidArgumentError("the suite '" + path + "' has no usable position");
  return problems;
}

}  // namespace salvo
