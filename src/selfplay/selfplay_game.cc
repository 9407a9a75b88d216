#include "selfplay/selfplay_game.h"

#include <algorithm>

#include "base/hash.h"
#include "base/status_macros.h"

namespace salvo {

using lczero::TrainingRecord;

SelfPlayGame::SelfPlayGame(const Setting& setting, int64_t number, chess::PgnGame opening)
    : setting_(setting),
      game_{number, std::move(opening)},
      line_(game_.pgn.Before(game_.pgn.moves.size())),
      random_(Mix(Mix(setting.options.seed) + number)),
      recorder_(setting.pool.traits(setting.players[0][0]).network.input,
                setting.options.sides[0][0].engine.evaluator.history_fill),
      may_resign_(!std::bernoulli_distribution(setting.options.resign_playthrough / 100)(random_)) {
  game_.opening_plies = line_.length();
}

SearchJob::Next SelfPlayGame::Continue(const Report* report) {
  if (report) Take(*report);
  if (game_.pgn.result == "*") JudgePosition();
  if (game_.pgn.result == "*") return NextOrder();
  RETURN_IF_ERROR(Deliver());
  return std::nullopt;
}

SearchJob::Order SelfPlayGame::NextOrder() {
  const SideOptions& side = SideOf(mover());
  search_options_ = side.engine.search;
  search_options_.nodes_as_playouts = side.visits < 0;
  // A record's best move is the one with the most visits.
  search_options_.plays_highest_lower_bound = !setting_.options.writes_records;
  Limits limits;
  if (side.visits >= 0 || side.playouts >= 0)
    limits.nodes = side.visits >= 0 ? side.visits : side.playouts;
  if (side.move_time_ms >= 0) limits.move_time = Milliseconds(side.move_time_ms);
  searches_fully_ = std::bernoulli_distribution(side.full_search_share)(random_);
  if (!searches_fully_) {
    limits.nodes = std::min<int64_t>(limits.nodes.value_or(INT64_MAX), side.fast_visits);
    search_options_.noise_epsilon = 0;
  }
  const bool shares =
      setting_.options.share_trees && PoolPlayerOf(chess::kWhite) == PoolPlayerOf(chess::kBlack);
  return {&line_,
          limits,
          &search_options_,
          &random_,
          PoolPlayerOf(mover()),
          shares ? 0 : mover(),
          side.reuse_tree,
          setting_.options.report_lines};
}

void SelfPlayGame::Take(const Report& report) {
  const SideOptions& side = SideOf(mover());
  const Edge& drawn = report.moves[0].edge;
  const chess::Move move =
      drawn.visits < static_cast<uint32_t>(side.minimum_allowed_visits) ? report.best : drawn.move;
  const Label label = LabelOf(report, move, side.engine.evaluator.policy_temperature);
  game_.nodes += report.progress.new_nodes;
  if (setting_.options.report_lines > 0) setting_.on_move(game_.number, line_, report);
  if (Resigns(label.best)) return;
  if (searches_fully_ && setting_.options.writes_records) recorder_.Add(line_, label, move);
  game_.pgn.moves.push_back({move});
  line_.Play(move);
}

bool SelfPlayGame::Resigns(const lczero::Estimate& best) {
  const SideOptions& side = SideOf(mover());
  // For a loss, a draw and a win: the chance that it would be the wrong call.
  const std::array doubts =
      side.resign_wdl_style
          ? std::array{(1 + best.q + best.d) / 2, 1 - best.d, (1 - best.q + best.d) / 2}
          : std::array{(1 + best.q) / 2, 1.0f, 1.0f};
  const bool allowed =
      may_resign_ && line_.position().fullmove_number() >= side.resign_earliest_move;
  for (int outcome = -1; outcome <= 1; ++outcome) {
    float& closest = closest_calls_[1 + (mover() == chess::kWhite ? outcome : -outcome)];
    const float doubt = std::max(doubts[1 + outcome], 0.0f);
    closest = std::min(closest, doubt);
    if (!allowed || doubt >= side.resign_percentage / 100) continue;
    End(outcome, "adjudication", TrainingRecord::kAdjudicated);
    return true;
  }
  return false;
}

void SelfPlayGame::JudgePosition() {
  const chess::Position& position = line_.position();
  if (const chess::Ending ending = line_.ending(); ending != chess::Ending::kNone) {
    return End(ending == chess::Ending::kCheckmate ? -1 : 0, "normal", 0);
  }
  // With the clock running, a win of the tables might come too late.
  const chess::Tablebases* const tables =
      position.halfmove_clock() == 0 ? setting_.pool.tablebases() : nullptr;
  if (const std::optional<chess::Wdl> wdl = tables ? tables->ProbeWdl(position) : std::nullopt) {
    return End(static_cast<int>(std::lround(Proof::Of(*wdl).value().q())), "adjudication",
               TrainingRecord::kAdjudicated);
  }
  game_.cut_off = setting_.options.max_plies > 0 && line_.length() >= setting_.options.max_plies;
  if (game_.cut_off) End(0, "unterminated", TrainingRecord::kCutOff);
}

void SelfPlayGame::End(int outcome, const char* termination, uint8_t flags) {
  const int for_white = mover() == chess::kWhite ? outcome : -outcome;
  game_.pgn.result = std::array{"0-1", "1/2-1/2", "1-0"}[1 + for_white];
  const auto name = [&](chess::Color color) {
    return PlayerOf(color) == 0 ? "player1" : "player2";
  };
  game_.pgn.tags = {{"Event", "Salvo self-play"},   {"Site", "?"},
                    {"Date", "????.??.??"},         {"Round", std::to_string(game_.number)},
                    {"White", name(chess::kWhite)}, {"Black", name(chess::kBlack)},
                    {"Result", game_.pgn.result},   {"Termination", termination}};
  for (const auto& [tag, color] :
       {std::pair("WhiteEngine", chess::kWhite), {"BlackEngine", chess::kBlack}}) {
    if (!SideOf(color).description.empty())
      game_.pgn.tags.emplace_back(tag, SideOf(color).description);
  }
  flags_ = flags;
  closest_calls_[1 + for_white] = 1;
}

absl::Status SelfPlayGame::Deliver() {
  const bool resignation_is_on =
      SideOf(chess::kWhite).resign_percentage + SideOf(chess::kBlack).resign_percentage > 0;
  if (!may_resign_ || !resignation_is_on)
    game_.safe_resign_threshold = std::ranges::min(closest_calls_);
  const std::vector<TrainingRecord>& records = recorder_.Finish(
      OutcomeOf(game_.pgn.result), flags_ == 0 ? &line_.position() : nullptr, flags_);
  return setting_.on_end(std::move(game_), records);
}

}  // namespace salvo
