#include "uci/info_lines.h"

#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "chess/notation.h"

namespace salvo {
namespace {

// As Stockfish shows it: above every other score, and less the further away.
constexpr int kTablebaseWin = 20'000;

std::string ScoreFields(const Report& report, const MoveReport& move,
                        const DisplayOptions& display) {
  const Value value = move.has_value ? move.edge.value : report.root.value;
  const Proof proof = move.edge.proof;
  const int sign = proof.loses() ? -1 : 1;
  std::string text;
  if (proof.is_mate()) {
    text = absl::StrCat(" score mate ", proof.moves_to_mate());
  } else if (proof.decisive()) {
    text = absl::StrCat(" score cp ", sign * (kTablebaseWin - proof.plies()));
  } else {
    text = absl::StrCat(" score cp ", Centipawns(value, display.score_type, report.network.has_wdl,
                                                 report.draw_score));
  }
  if (display.show_wdl) {
    const auto [win, draw, loss] = PerMille(value);
    absl::StrAppend(&text, " wdl ", win, " ", draw, " ", loss);
  }
  if (display.show_moves_left && report.network.has_moves_left) {
    absl::StrAppend(&text, " movesleft ", std::lround(value.m() / 2));
  }
  return text;
}

// Parsers split on spaces, so one follows every colon.
std::string CountFields(const std::string& name, int index, uint64_t visits, int in_flight,
                        float probability) {
  return absl::StrFormat(
      "info string %-5s (%s) N: %7d (+%2d) (P: %5.2f%%) ", name,
      name == "node" ? absl::StrFormat("%4d", index) : absl::StrFormat("%-4d", index), visits,
      in_flight, 100 * probability);
}

std::string ValueFields(Value value, float draw_score) {
  return absl::StrFormat("(WL: %8.5f) (D: %5.3f) (M: %4.1f) (Q: %8.5f) ", value.q(), value.d(),
                         value.m(), value.q() + draw_score * value.d());
}

std::string NetworkFields(std::optional<float> q, Proof proof) {
  return (q ? absl::StrFormat("(V: %7.4f) ", *q) : "(V:  -.----) ") + (proof.known() ? "(T) " : "");
}

std::string MoveStatLine(const MoveReport& move, float draw_score) {
  const Edge& edge = move.edge;
  return absl::StrCat(
      CountFields(chess::ToUci(edge.move, /*chess960=*/true), move.policy_index, edge.visits,
                  edge.in_flight, move.prior),
      edge.visits > 0
          ? ValueFields(edge.value, draw_score)
          : absl::StrFormat("(WL:  -.-----) (D: -.---) (M:  -.-) (Q: %8.5f) ", move.utility),
      absl::StrFormat("(U: %.5f) (S: %8.5f) ", move.exploration, move.utility + move.exploration),
      NetworkFields(move.network_q, edge.proof));
}

}  // namespace

int64_t PerSecond(int64_t count, Clock::duration elapsed) {
  const double seconds = std::chrono::duration<double>(elapsed).count();
  return std::llround(static_cast<double>(count) / std::max(seconds, 1e-3));
}

std::vector<std::string> InfoLines(const Report& report, const DisplayOptions& display) {
  const Search::Progress& progress = report.progress;
  std::vector<std::string> lines;
  for (const MoveReport& move : report.moves) {
    if (move.line.empty()) break;
    std::string line = absl::StrCat(
        "info depth ", progress.depth, " seldepth ", progress.max_depth, " time ",
        std::chrono::duration_cast<Milliseconds>(report.elapsed).count(), " nodes ",
        display.per_pv_counters ? move.edge.visits : progress.nodes,
        ScoreFields(report, move, display), " nps ", PerSecond(progress.new_nodes, report.elapsed));
    if (display.show_eps) {
      absl::StrAppend(&line, " eps ", PerSecond(progress.evaluations, report.elapsed));
    }
    absl::StrAppend(&line, " tbhits ", progress.tablebase_hits);
    if (display.numbered) absl::StrAppend(&line, " multipv ", lines.size() + 1);
    line += " pv";
    for (const chess::Move step : move.line) {
      absl::StrAppend(&line, " ", chess::ToUci(step, display.chess960));
    }
    lines.push_back(std::move(line));
  }
  return lines;
}

std::vector<std::string> MoveStatLines(const Report& report) {
  std::vector<std::string> lines;
  int in_flight = 0;
  float visited = 0;
  for (auto move = report.moves.rbegin(); move != report.moves.rend(); ++move) {
    lines.push_back(MoveStatLine(*move, report.draw_score));
    in_flight += move->edge.in_flight;
    if (move->edge.visits > 0) visited += move->prior;
  }
  lines.push_back(CountFields("node", static_cast<int>(report.moves.size()), report.root.visits,
                              in_flight, visited) +
                  ValueFields(report.root.value, report.draw_score) +
                  NetworkFields(report.root_network_value.q(), report.root.proof));
  return lines;
}

}  // namespace salvo
