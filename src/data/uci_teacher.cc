#include "data/uci_teacher.h"

#include <algorithm>
#include <map>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/status_macros.h"
#include "chess/fen.h"
#include "chess/notation.h"

namespace salvo {
namespace {

using namespace std::chrono_literals;

struct TeacherLine {
  int rank = 1;
  chess::Move move{};
  lczero::Estimate estimate;
  bool mate = false;
  int score = 0;  // In centipawns, unless it mates.
};

// Against the best line's 1.
float WeightOf(const TeacherLine& line, const TeacherLine& best, float policy_centipawns) {
  constexpr float kQScale = 0.05f;
  // Beyond this lead, what matters is the share of it that a move gives away.
  constexpr float kClearLead = 300;
  // Neither measure can tell a mate from a slower win.
  if (best.mate) return line.rank == 1 ? 1 : 0;
  if (policy_centipawns == 0)
    return std::exp(std::min(line.estimate.q - best.estimate.q, 0.0f) / kQScale);
  if (line.mate) return line.score > 0 ? 1 : 0;
  const auto worth = [&](int score) {
    return kClearLead * std::asinh(static_cast<float>(score) / kClearLead);
  };
  return std::exp(std::min(worth(line.score) - worth(best.score), 0.0f) / policy_centipawns);
}

std::optional<TeacherLine> ParseInfo(const std::string& text, const chess::Position& position) {
  const std::vector<absl::string_view> words = absl::StrSplit(text, ' ', absl::SkipEmpty());
  const auto after = [&](const char* word) {
    const auto found = std::ranges::find(words, word);
    return words.end() - found > 1 ? found[1] : "";
  };
  TeacherLine line;
  line.mate = absl::SimpleAtoi(after("mate"), &line.score);
  const std::optional<chess::Move> move = chess::ParseUci(position, std::string(after("pv")));
  if (!move || !after("string").empty() ||
      (!line.mate && !absl::SimpleAtoi(after("cp"), &line.score)))
    return std::nullopt;
  if (!absl::SimpleAtoi(after("multipv"), &line.rank)) line.rank = 1;
  line.move = *move;
  line.estimate =
      line.mate ? lczero::Estimate{line.score > 0 ? 1.0f : -1.0f, 0, 0} : EstimateOf(line.score);
  return line;
}

}  // namespace

absl::StatusOr<UciTeacher> UciTeacher::Start(const TeacherOptions& options) {
  absl::StatusOr<std::unique_ptr<ChildProcess>> process = ChildProcess::Start({options.program});
  if (!process.ok()) return UciTeacher(options, nullptr).Fault(process.status().message());
  UciTeacher teacher(options, *std::move(process));
  teacher.process_->Send("uci\n");
  ASSIGN_OR_RETURN(const std::vector<std::string> offers, teacher.ReadThrough("uciok", 30s));
  std::vector<std::string> settings = options.settings;
  if (options.lines > 1) settings.push_back(absl::StrCat("MultiPV=", options.lines));
  for (const std::string& setting : settings) {
    const auto [name, value] =
        std::pair<std::string, std::string>(absl::StrSplit(setting, absl::MaxSplits('=', 1)));
    const std::string declaration = "option name " + name + " type";
    if (std::ranges::none_of(offers, [&](const std::string& offer) {
          return absl::StartsWithIgnoreCase(offer, declaration);
        })) {
      return teacher.Fault("it has no option '" + name + "'");
    }
    if (value.find_first_of("\r\n") != std::string::npos)
      return teacher.Fault("a value must be one line");
    teacher.process_->Send(absl::StrCat("setoption name ", name, " value ", value, "\n"));
  }
  teacher.process_->Send("isready\n");
  RETURN_IF_ERROR(teacher.ReadThrough("readyok", 10min).status());
  return teacher;
}

void UciTeacher::NewGame(bool chess960) {
  if (std::exchange(chess960_, chess960) != chess960) {
    process_->Send(
        absl::StrCat("setoption name UCI_Chess960 value ", chess960 ? "true\n" : "false\n"));
  }
  process_->Send("ucinewgame\n");
}

absl::StatusOr<Label> UciTeacher::Judge(const chess::Game& game) {
  const chess::Position& position = game.position();
  process_->Send(absl::StrCat("position fen ", chess::ToFen(position), "\ngo",
                              options_->nodes >= 0 ? absl::StrCat(" nodes ", options_->nodes) : "",
                              options_->depth >= 0 ? absl::StrCat(" depth ", options_->depth) : "",
                              "\n"));
  ASSIGN_OR_RETURN(const std::vector<std::string> output, ReadThrough("bestmove", 1h));
  std::map<int, TeacherLine> lines;
  for (auto text = output.rbegin(); text != output.rend() && !lines.contains(1); ++text) {
    if (const std::optional<TeacherLine> line = ParseInfo(*text, position))
      lines.emplace(line->rank, *line);
  }
  if (!lines.contains(1))
    return Fault("it gave no legal move with a score in " + chess::ToFen(position));
  const TeacherLine& best = lines[1];
  Label label{.weights = {}, .best_move = best.move, .best = best.estimate, .proven = best.mate};
  for (const auto& [rank, line] : lines)
    label.weights.emplace_back(line.move, WeightOf(line, best, options_->policy_centipawns));
  return label;
}

absl::StatusOr<std::vector<std::string>> UciTeacher::ReadThrough(
    const std::string& word, std::chrono::milliseconds patience) {
  constexpr size_t kMostLines = 1'000'000;
  std::vector<std::string> lines;
  while (lines.empty() || !lines.back().starts_with(word)) {
    absl::StatusOr<std::string> line = process_->ReadLine(patience);
    if (!line.ok()) return Fault(line.status().message());
    if (lines.size() == kMostLines) return Fault("it does not speak UCI");
    lines.push_back(*std::move(line));
  }
  return lines;
}

absl::Status UciTeacher::Fault(absl::string_view cause) const {
  return absl::UnavailableError(
      absl::StrCat("cannot use the engine '", options_->program, "': ", cause));
}

}  // namespace salvo
