// Asks a network that imitates people, such as Maia, how likely they are to avoid a mistake.
#pragma once

#include "analysis/analysed_game.h"
#include "neural/evaluator.h"

namespace salvo {

// One thread uses it at a time.
class HumanModel {
 public:
  explicit HumanModel(std::unique_ptr<Backend> backend) : backend_(std::move(backend)) {}

  // Fills in the chances of a review that has choices, of the move from the game's last position.
  absl::Status AddChances(const chess::Game& history, Review& review);

 private:
  std::unique_ptr<Backend> backend_;
  Cache no_cache_;
  // Unflattened, the policy is the share of players who choose each move.
  Evaluator evaluator_{*backend_, no_cache_, {.policy_temperature = 1}};
};

}  // namespace salvo
