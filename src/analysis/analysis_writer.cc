#include "analysis/analysis_writer.h"

#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "analysis/annotation.h"
#include "base/status_macros.h"
#include "chess/notation.h"
#include "chess/tablebases.h"
#include "html/page.h"
#include "neural/models/network_discovery.h"
#include "search/result/score.h"

// viewer.css, viewer.html and viewer.js.
extern const char kViewerStyle[], kViewerMarkup[], kViewerScript[];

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

void AddVerdict(const AnalysedGame& game, size_t ply, Json& json) {
  const Verdict& verdict = game.verdicts[ply];
  if (const Mistake* mistake = ply > 0 ? game.MistakeAt(ply - 1) : nullptr) {
    json["mistake"] = mistake->name;
  }
  json[verdict.mate ? "mate" : "cp"] = verdict.mate.value_or(verdict.centipawns);
  json["wdl"] = PerMille(verdict.value);
  json["nodes"] = verdict.nodes;
  json["pv"] = Json::array();
  for (const chess::Move move : verdict.line)
    json["pv"].push_back(chess::ToUci(move, game.pgn.chess960));
}

// With the move that led to it.
Json PositionOf(const AnalysedGame& game, size_t ply) {
  Json json{{"ply", ply}, {"fen", chess::ToFen(game.positions[ply])}};
  if (ply > 0) {
    const chess::Move move = game.pgn.moves[ply - 1].move;
    json["move"] = chess::ToUci(move, game.pgn.chess960);
    json["san"] = move.is_null() ? "--" : chess::ToSan(game.positions[ply - 1], move);
  }
  if (ply < game.verdicts.size()) AddVerdict(game, ply, json);
  for (const auto& [kind, text] :
       ply == 0 ? game.pgn.preamble : game.pgn.moves[ply - 1].annotations) {
    if (kind == chess::Annotation::kComment) json["comments"].push_back(text);
  }
  return json;
}

std::string ToJsonLines(const AnalysedGame& game, int64_t number) {
  std::string lines;
  for (size_t ply = 0; ply < game.verdicts.size(); ++ply) {
    Json json{{"game", number}};
    if (ply == 0) json["tags"] = TagsOf(game.pgn);
    json.update(PositionOf(game, ply));
    absl::StrAppend(&lines, Dumped(json), "\n");
  }
  return lines;
}

// An element of the array that viewer.js reads.
std::string ToPageEntry(const AnalysedGame& game) {
  Json json{{"tags", TagsOf(game.pgn)}, {"result", game.pgn.result}};
  for (size_t ply = 0; ply < game.positions.size(); ++ply) {
    Json& position = json["positions"].emplace_back(PositionOf(game, ply));
    if (ply >= game.verdicts.size()) continue;
    position["score"] = game.verdicts[ply].Score();
    position["line"] = chess::ToMovetext(game.positions[ply], game.verdicts[ply].line);
    if (position.contains("mistake")) position["suffix"] = game.MistakeAt(ply - 1)->suffix;
  }
  // Without a '<', no text can end the script element.
  return absl::StrReplaceAll(Dumped(json), {{"<", "\\u003c"}});
}

}  // namespace

absl::Status AnalysisWriter::Open(const games::GameFiles& games, const EngineOptions& engine) {
  const std::vector<std::string> outputs{paths_.pgn, paths_.json, paths_.html};
  RETURN_IF_ERROR(CheckOutputs(outputs, games.inputs(), games::GameFiles::IsReadFromFolder));
  const std::string& weights = engine.backend.weights;
  std::vector<std::string> engine_files = chess::TableFilesIn(engine.syzygy_path);
  engine_files.push_back(weights == kDiscoverNetwork ? DiscoverNetwork() : weights);
  RETURN_IF_ERROR(CheckOutputs(outputs, engine_files));
  if (!paths_.pgn.empty()) RETURN_IF_ERROR(pgn_.Open(paths_.pgn));
  if (!paths_.json.empty()) RETURN_IF_ERROR(json_.Open(paths_.json));
  return paths_.html.empty() ? absl::OkStatus() : html_.Open(paths_.html);
}

absl::Status AnalysisWriter::Write(const AnalysedGame& game) {
  ++games_;
  absl::Status status;
  if (!paths_.pgn.empty()) status.Update(pgn_.Write(ToAnnotatedPgn(game)));
  if (!paths_.json.empty()) status.Update(json_.Write(ToJsonLines(game, games_)));
  if (paths_.html.empty()) return status;
  const std::string before =
      games_ > 1 ? ",\n"
                 : html::PageStart("Salvo analysis") + "<script type=application/json id=games>[";
  status.Update(html_.Write(before + ToPageEntry(game)));
  return status;
}

absl::Status AnalysisWriter::Commit() {
  absl::Status status;
  if (games_ == 0) return status;
  if (!paths_.html.empty()) {
    status =
        html_.Write(absl::StrCat("]</script>\n<style>\n", kViewerStyle, "</style>\n", kViewerMarkup,
                                 "<script>\n", kViewerScript, "</script>\n", html::kPageEnd));
  }
  for (OutputFile* file : {&pgn_, &json_, &html_}) status.Update(file->Commit());
  return status;
}

}  // namespace salvo
