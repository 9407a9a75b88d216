#include "analysis/analysis_writer.h"

#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "analysis/annotation.h"
#include "base/status_macros.h"
#include "chess/notation.h"
#include "chess/tablebases.h"
#include "html/page.h"
#include "neural/models/network_discovery.h"
#include "search/result/score.h"

// The files of page/.
extern const char kReviewStyle[], kReviewMarkup[], kReviewScript[];

namespace salvo {
namespace {

using Json = nlohmann::ordered_json;

std::string Dumped(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json TagsOf(const chess::PgnGame& pgn) {
  Json tags = Json::object();
  for (const auto& [name, value] : pgn.tags) tags[name] = value;
  return tags;
}

// To a tenth of a per cent.
double Rounded(float share) { return std::round(1000.0 * share) / 1000; }

// Describes a position of a game. The page gets all that the JSON output has, and more.
struct PositionWriter {
  // Of a line that starts at that ply.
  Json LineOf(const Line& line, size_t start) const {
    Json json{{line.mate ? "mate" : "cp", line.mate.value_or(line.centipawns)},
              {"wdl", PerMille(line.value)},
              {"pv", Json::array()}};
    if (for_page) json["expected"] = Rounded(line.ExpectedScore());
    chess::Position position = game.positions[start];
    for (const chess::Move move : line.moves) {
      json["pv"].push_back(chess::ToUci(move, game.pgn.chess960));
      if (for_page) json["sans"].push_back(chess::ToSan(position, move));
      position.Play(move);
    }
    return json;
  }

  void AddReview(const Review& review, Json& json) const {
    json["loss"] = Rounded(review.loss);
    json["cp_loss"] = review.centipawn_loss;
    if (review.mistake) json["mistake"] = review.mistake->name;
    if (!review.reason.empty()) json["reason"] = review.reason;
    if (review.finds_fault()) json["better"] = LineOf(review.better, ply - 1);
    if (review.human_chance) {
      json["better"]["human"] = Rounded(review.choices[0].human_chance);
      json["human"] = Rounded(*review.human_chance);
    }
    if (!for_page) return;
    for (const Choice& choice : review.choices)
      json["choices"].emplace_back(LineOf(choice.line, ply - 1))["good"] = choice.is_good;
  }

  void AddVerdict(const Verdict& verdict, Json& json) const {
    json["nodes"] = verdict.nodes;
    json.update(LineOf(verdict.lines[0], ply));
    if (!lists_lines || verdict.lines[0].moves.empty()) return;
    for (const Line& line : verdict.lines) json["lines"].push_back(LineOf(line, ply));
  }

  // With the move that led to it.
  Json Position() const {
    Json json{{"ply", ply}, {"fen", chess::ToFen(game.positions[ply])}};
    if (ply > 0) {
      const chess::Move move = game.pgn.moves[ply - 1].move;
      json["move"] = chess::ToUci(move, game.pgn.chess960);
      json["san"] = move.is_null() ? "--" : chess::ToSan(game.positions[ply - 1], move);
    }
    if (ply < game.verdicts.size()) {
      if (ply > 0 && game.verdicts[ply - 1].review) AddReview(*game.verdicts[ply - 1].review, json);
      AddVerdict(game.verdicts[ply], json);
    }
    for (const auto& [kind, text] :
         ply == 0 ? game.pgn.preamble : game.pgn.moves[ply - 1].annotations) {
      if (kind == chess::Annotation::kComment) json["comments"].push_back(text);
    }
    if (!game.pgn.operations.empty()) json["operations"] = game.pgn.operations;
    return json;
  }

  const AnalysedGame& game;
  size_t ply;
  bool lists_lines;
  bool for_page;
};

std::string ToJsonLines(const AnalysedGame& game, int64_t number, bool lists_lines) {
  std::string lines;
  for (size_t ply = 0; ply < game.verdicts.size(); ++ply) {
    Json json{{"game", number}};
    if (ply == 0) json["tags"] = TagsOf(game.pgn);
    json.update(PositionWriter{game, ply, lists_lines, /*for_page=*/false}.Position());
    absl::StrAppend(&lines, Dumped(json), "\n");
  }
  return lines;
}

// Any part of a name will do, in any case. If both players have it, only a whole name does.
const char* SideOf(const std::string& player, const chess::PgnGame& pgn) {
  const auto likeness = [&](const char* side) {
    const std::string name = absl::AsciiStrToLower(pgn.Tag(side));
    const std::string part = absl::AsciiStrToLower(player);
    return int{absl::StrContains(name, part)} + int{name == part};
  };
  if (player.empty() || likeness("White") == likeness("Black")) return nullptr;
  return likeness("White") > likeness("Black") ? "white" : "black";
}

// An element of the array that the page's scripts read.
std::string ToPageEntry(const AnalysedGame& game, bool lists_lines, const char* side) {
  Json json{{"tags", TagsOf(game.pgn)}, {"result", game.pgn.result}};
  if (side) json["player"] = side;
  for (size_t ply = 0; ply < game.positions.size(); ++ply)
    json["positions"].push_back(
        PositionWriter{game, ply, lists_lines, /*for_page=*/true}.Position());
  // Without a '<', no text can end the script element.
  return absl::StrReplaceAll(Dumped(json), {{"<", "\\u003c"}});
}

}  // namespace

absl::Status AnalysisWriter::Open(const games::GameFiles& games, const AnalysisOptions& options) {
  const std::vector<std::string> outputs{paths_.pgn, paths_.json, paths_.html, options.graph};
  RETURN_IF_ERROR(CheckOutputs(outputs, games.inputs(), games::GameFiles::IsReadFromFolder));
  const std::string& weights = options.engine.backend.weights;
  std::vector<std::string> engine_files = chess::TableFilesIn(options.engine.syzygy_path);
  engine_files.push_back(weights == kDiscoverNetwork ? DiscoverNetwork() : weights);
  engine_files.push_back(options.human);
  lists_lines_ = options.engine.search.multi_pv > 1;
  RETURN_IF_ERROR(CheckOutputs(outputs, engine_files));
  if (!paths_.pgn.empty()) RETURN_IF_ERROR(pgn_.Open(paths_.pgn));
  if (!paths_.json.empty()) RETURN_IF_ERROR(json_.Open(paths_.json));
  return paths_.html.empty() ? absl::OkStatus() : html_.Open(paths_.html);
}

absl::Status AnalysisWriter::Write(const AnalysedGame& game) {
  ++games_;
  absl::Status status;
  if (!paths_.pgn.empty()) status.Update(pgn_.Write(ToAnnotatedPgn(game)));
  if (!paths_.json.empty()) status.Update(json_.Write(ToJsonLines(game, games_, lists_lines_)));
  if (paths_.html.empty()) return status;
  const std::string before =
      games_ > 1 ? ",\n"
                 : html::PageStart("Salvo review") + "<script type=application/json id=games>[";
  const char* const side = SideOf(player_, game.pgn);
  games_of_player_ += side ? 1 : 0;
  status.Update(html_.Write(before + ToPageEntry(game, lists_lines_, side)));
  return status;
}

absl::Status AnalysisWriter::Commit() {
  absl::Status status;
  if (games_ == 0) return status;
  if (!paths_.html.empty()) {
    status =
        html_.Write(absl::StrCat("]</script>\n<style>\n", kReviewStyle, "</style>\n", kReviewMarkup,
                                 "<script>\n", kReviewScript, "</script>\n", html::kPageEnd));
  }
  for (OutputFile* file : {&pgn_, &json_, &html_}) status.Update(file->Commit());
  return status;
}

}  // namespace salvo
