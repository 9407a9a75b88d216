#include "analysis/human_model.h"

#include "base/status_macros.h"

namespace salvo {

absl::Status HumanModel::AddChances(const chess::Game& history, Review& review) {
  std::vector<chess::Move> moves;
  for (const Choice& choice : review.choices) moves.push_back(choice.line.moves[0]);
  ASSIGN_OR_RETURN(const std::span<Evaluator::Request> requests, evaluator_.Requests(1, 1));
  requests[0].Add(history, moves);
  requests[0].Submit({});
  RETURN_IF_ERROR(requests[0].Await());
  const std::vector<float> chances = requests[0].ExactPriors(0);
  review.human_chance = 0;
  for (size_t i = 0; i < moves.size(); ++i) {
    review.choices[i].human_chance = chances[i];
    if (review.choices[i].is_good) *review.human_chance += chances[i];
  }
  return absl::OkStatus();
}

}  // namespace salvo
