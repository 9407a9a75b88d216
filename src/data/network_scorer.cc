#include "data/network_scorer.h"

#include "base/status_macros.h"
#include "data/game_walk.h"
#include "neural/encoding/record_planes.h"
#include "training/examples.h"

namespace salvo {
namespace {

// Holds nearly every game whole.
constexpr size_t kBatchCapacity = 256;

}  // namespace

absl::StatusOr<NetworkScorer> NetworkScorer::Create(std::unique_ptr<Backend> backend, float q_ratio,
                                                    int band_width) {
  NetworkScorer scorer;
  scorer.backend_ = std::move(backend);
  scorer.q_ratio_ = q_ratio;
  scorer.band_width_ = band_width;
  ASSIGN_OR_RETURN(scorer.batch_, scorer.backend_->NewBatch(kBatchCapacity));
  return scorer;
}

absl::Status NetworkScorer::Add(const chess::PgnGame& game, const GameFilter& filter) {
  GameWalk walk(game, filter, backend_->traits().network.input, HistoryFill::kFenOnly);
  std::vector<std::optional<int>> ratings;
  while (!walk.done()) {
    const chess::Move played = walk.played();
    if (played.is_null()) {
      walk.Advance(std::nullopt);
      continue;
    }
    ratings.push_back(RatingOf(game, walk.game().position().side_to_move()));
    walk.Advance(walk.LabelByResult().value_or(Label{{{played, 1}}, played, {}}));
  }
  return Add(walk.Finish(), OutcomeOf(game.result).has_value(), ratings);
}

absl::Status NetworkScorer::Add(std::span<const lczero::TrainingRecord> game, bool has_result,
                                std::span<const std::optional<int>> ratings) {
  const NetworkTraits& network = backend_->traits().network;
  std::vector<Example> examples(game.size());
  for (size_t i = 0; i < game.size(); ++i)
    RETURN_IF_ERROR(ToExample(game[i], network.input, q_ratio_, examples[i]));

  for (size_t first = 0; first < game.size(); first += kBatchCapacity) {
    const size_t size = std::min(kBatchCapacity, game.size() - first);
    for (size_t i = 0; i < size; ++i) {
      const Example& example = examples[first + i];
      Query& query = batch_->queries()[i];
      query.planes = PlanesOf(game[first + i], network.input);
      query.move_count = example.move_count;
      std::copy_n(example.policy_indices, example.move_count, query.policy_indices.begin());
    }
    batch_->Submit(static_cast<int>(size), {});
    RETURN_IF_ERROR(batch_->Await());
    for (size_t i = 0; i < size; ++i) {
      const Example& example = examples[first + i];
      const Answer& answer = batch_->answers()[i];
      if (!answer.IsFinite(example.move_count))
        return absl::InternalError("the network's output is not finite");
      scores_[kEveryone].Add(example, answer, has_result, network.has_wdl);
      if (const std::optional<int> rating = ratings.empty() ? std::nullopt : ratings[first + i])
        scores_[*rating / band_width_ * band_width_].Add(example, answer, has_result,
                                                         network.has_wdl);
    }
  }
  for (auto& [band, scores] : scores_) scores.EndGame();
  return absl::OkStatus();
}

}  // namespace salvo
