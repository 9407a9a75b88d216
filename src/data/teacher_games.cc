#include "data/teacher_games.h"

#include <atomic>
#include <random>

#include "absl/strings/str_format.h"
#include "base/hash.h"
#include "base/parallel.h"
#include "base/status_macros.h"
#include "chess/movegen.h"
#include "selfplay/game_recorder.h"

namespace salvo {
namespace {

// From here on only the teacher's best move is played, so that games end and won endings are won.
constexpr int kVariedPlies = 140;
// Beyond this Q, one more error seldom changes the label.
constexpr float kDecided = 0.8f;

chess::Move VariedMove(const chess::Game& game, const Label& label, float random_share,
                       std::mt19937_64& random) {
  if (game.length() >= kVariedPlies || label.proven) return label.best_move;
  // A side errs in proportion to its odds. Otherwise nearly every position would be lopsided.
  const float q = label.best.q;
  if (std::uniform_real_distribution<float>()(random) * (1 - q) < random_share * (1 + q)) {
    const chess::LegalMoves legal(game.position());
    return legal[static_cast<int>(random() % legal.size())];
  }
  std::vector<float> weights;
  weights.reserve(label.weights.size());
  for (const auto& [move, weight] : label.weights) weights.push_back(weight);
  return label.weights[std::discrete_distribution<size_t>(weights.begin(), weights.end())(random)]
      .first;
}

// Captures and checks are few, but a search tries them first, and a wrong value costs most there.
chess::Move TemptingMove(const chess::Position& position, std::mt19937_64& random) {
  constexpr float kForcingWeight = 5;
  const chess::LegalMoves legal(position);
  std::vector<float> weights;
  for (const chess::Move move : legal) {
    const chess::Position next = position.After(move);
    const bool captures = chess::Count(next.occupied()) < chess::Count(position.occupied());
    weights.push_back(captures || next.InCheck() ? kForcingWeight : 1);
  }
  return legal[std::discrete_distribution<int>(weights.begin(), weights.end())(random)];
}

absl::Status AddDetour(UciTeacher& teacher, chess::Game game, chess::Move move,
                       GameRecorder& detours) {
  game.Play(move);
  if (game.ending() != chess::Ending::kNone) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Label label, teacher.Judge(game));
  detours.Add(game, label, label.best_move);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<lczero::TrainingRecord>> PlayGame(UciTeacher& teacher, int64_t number,
                                                             const TeacherGameOptions& games,
                                                             const LabelOptions& options,
                                                             const std::stop_token& stop) {
  const uint64_t seed = Mix(Mix(games.seed) + number);
  const chess::PgnGame opening =
      games.openings.empty() ? chess::PgnGame() : games.openings[seed % games.openings.size()];
  chess::Game game = opening.Before((seed >> 32) % (opening.moves.size() + 1));
  std::mt19937_64 random(seed);
  // Each game has a share of its own, so that there are both clean games and wild ones.
  const float random_share =
      std::uniform_real_distribution(0.0f, 2 * games.random_move_share)(random);

  GameRecorder recorder(options.format, options.engine.evaluator.history_fill);
  GameRecorder detours = recorder;
  teacher.NewGame(opening.chess960);
  while (game.ending() == chess::Ending::kNone) {
    if (stop.stop_requested()) return absl::CancelledError("interrupted");
    ASSIGN_OR_RETURN(const Label label, teacher.Judge(game));
    const chess::Move move = VariedMove(game, label, random_share, random);
    recorder.Add(game, label, move);
    if (std::abs(label.best.q) < kDecided &&
        std::bernoulli_distribution(games.detour_share)(random)) {
      const chess::Move other = TemptingMove(game.position(), random);
      if (other != move) RETURN_IF_ERROR(AddDetour(teacher, game, other, detours));
    }
    game.Play(move);
  }
  const int if_mated = game.position().side_to_move() == chess::kWhite ? -1 : 1;
  std::vector<lczero::TrainingRecord> records =
      recorder.Finish(game.ending() == chess::Ending::kCheckmate ? if_mated : 0, &game.position());
  // A detour has no result of its own.
  std::ranges::copy(detours.Finish(std::nullopt, &game.position()), std::back_inserter(records));
  return records;
}

}  // namespace

absl::Status PlayTeacherGames(const TeacherGameOptions& games, const LabelOptions& options,
                              RecordFolder& folder, const std::stop_token& stop) {
  std::atomic<int64_t> next = 0;
  return InParallel(options.engine.backend.cores(), [&](int /*thread*/) -> absl::Status {
    ASSIGN_OR_RETURN(UciTeacher teacher, UciTeacher::Start(options.teacher));
    for (int64_t number = next++; number < games.games && !stop.stop_requested(); number = next++) {
      const std::string name = absl::StrFormat("game_%06d.gz", number);
      if (!folder.Claim(name)) continue;
      ASSIGN_OR_RETURN(const auto records, PlayGame(teacher, number, games, options, stop));
      RETURN_IF_ERROR(folder.Save(name, records));
    }
    return absl::OkStatus();
  });
}

}  // namespace salvo
