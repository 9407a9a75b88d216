#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "analysis/analysed_game.h"
#include "analysis/viewer.h"
#include "chess/notation.h"
#include "html/page.h"
#include "search/result/score.h"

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

// With the move that led to it.
Json PositionOf(const AnalysedGame& game, size_t ply) {
  const Verdict& verdict = game.verdicts[ply];
  Json json{{"ply", ply}, {"fen", chess::ToFen(game.positions[ply])}};
  if (ply > 0) {
    const chess::Move move = game.pgn.moves[ply - 1].move;
    json["move"] = chess::ToUci(move, game.pgn.chess960);
    json["san"] = move.is_null() ? "--" : chess::ToSan(game.positions[ply - 1], move);
    if (const Mistake* mistake = game.MistakeAt(ply - 1)) json["mistake"] = mistake->name;
  }
  json[verdict.mate ? "mate" : "cp"] = verdict.mate.value_or(verdict.centipawns);
  json["wdl"] = PerMille(verdict.value);
  json["nodes"] = verdict.nodes;
  json["pv"] = Json::array();
  for (const chess::Move move : verdict.line)
    json["pv"].push_back(chess::ToUci(move, game.pgn.chess960));
  for (const auto& [kind, text] :
       ply == 0 ? game.pgn.preamble : game.pgn.moves[ply - 1].annotations) {
    if (kind == chess::Annotation::kComment) json["comments"].push_back(text);
  }
  return json;
}

}  // namespace

std::string ToJsonLines(const AnalysedGame& game, int number) {
  std::string lines;
  for (size_t ply = 0; ply < game.positions.size(); ++ply) {
    Json json{{"game", number}};
    if (ply == 0) json["tags"] = TagsOf(game.pgn);
    json.update(PositionOf(game, ply));
    absl::StrAppend(&lines, Dumped(json), "\n");
  }
  return lines;
}

std::string AnalysisPage(const std::vector<const AnalysedGame*>& games) {
  std::vector<std::string> entries;
  for (const AnalysedGame* game : games) {
    Json json{{"tags", TagsOf(game->pgn)}, {"result", game->pgn.result}};
    for (size_t ply = 0; ply < game->positions.size(); ++ply) {
      Json position = PositionOf(*game, ply);
      position["score"] = game->verdicts[ply].Score();
      position["line"] = chess::ToMovetext(game->positions[ply], game->verdicts[ply].line);
      if (position.contains("mistake")) position["suffix"] = game->MistakeAt(ply - 1)->suffix;
      json["positions"].push_back(std::move(position));
    }
    // Then no text can end the script element.
    entries.push_back(absl::StrReplaceAll(Dumped(json), {{"<", "\\u003c"}}));
  }
  return html::Page("Salvo analysis",
                    absl::StrCat("<script type=application/json id=games>[",
                                 absl::StrJoin(entries, ",\n"), "]</script>", kViewer));
}

}  // namespace salvo
