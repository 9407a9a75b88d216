#include "cli/suite.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/status_macros.h"
#include "chess/epd.h"
#include "chess/notation.h"
#include "lczero/gzip_file.h"

namespace salvo {
namespace {

absl::StatusOr<Problem> ProblemOf(chess::EpdRecord record) {
  const std::string line = absl::StrCat("line ", record.line);
  Problem problem{record.Name(), record.position};
  for (const std::string opcode : {"bm", "am", "dm"}) {
    for (const std::string& operand : record.operations[opcode]) {
      const std::string word(absl::StripSuffix(operand, ","));
      std::optional<chess::Move> move = chess::ParseSan(record.position, word);
      if (!move) move = chess::ParseUci(record.position, word);
      if (move && opcode != "dm") {
        (opcode == "bm" ? problem.best : problem.to_avoid).push_back(*move);
      } else if (!(opcode == "dm" || word.starts_with('#')) ||
                 !absl::SimpleAtoi(absl::StripPrefix(word, "#"), &problem.mate)) {
        return absl::InvalidArgumentError(
            absl::StrCat(line, ": ", opcode, " '", word, "' is neither a legal move nor a mate"));
      }
    }
  }
  if (problem.best.empty() && problem.to_avoid.empty() && problem.mate == 0) {
    return absl::InvalidArgumentError(line + ": the position has no bm, am or dm");
  }
  return problem;
}

absl::StatusOr<std::vector<Problem>> ProblemsIn(const std::string& path) {
  lczero::InflatingBuffer file(path);
  std::istream text(&file);
  absl::StatusOr<std::vector<chess::EpdRecord>> records = chess::ReadEpd(text);
  RETURN_IF_ERROR(file.status());
  RETURN_IF_ERROR(records.status());
  if (records->empty()) return absl::InvalidArgumentError("it has no positions");
  std::vector<Problem> problems;
  for (chess::EpdRecord& record : *records) {
    ASSIGN_OR_RETURN(problems.emplace_back(), ProblemOf(std::move(record)));
  }
  return problems;
}

}  // namespace

Problem::Verdict Problem::Judge(const Edge& choice) const {
  if (mate != 0) {
    if (!choice.proof.is_mate()) return Verdict::kUnsolved;
    const int moves = choice.proof.moves_to_mate();
    const bool possible =
        choice.proof.wins() ? mate > 0 && moves >= mate : mate < 0 && moves <= mate;
    if (!possible) return Verdict::kFalseMate;
  }
  const bool right = (best.empty() || std::ranges::count(best, choice.move) > 0) &&
                     std::ranges::count(to_avoid, choice.move) == 0;
  return right ? Verdict::kSolved : Verdict::kUnsolved;
}

absl::StatusOr<std::vector<Problem>> ReadSuite(const std::string& path) {
  absl::StatusOr<std::vector<Problem>> problems = ProblemsIn(path);
  if (problems.ok()) return problems;
  return absl::Status(problems.status().code(), absl::StrCat("cannot read the suite '", path,
                                                             "': ", problems.status().message()));
}

}  // namespace salvo
