#pragma once

#include <vector>

#include "neural/backend.h"

namespace salvo {

// Up to 33 positions of every phase of the game.
std::vector<Query> SampleQueries(const InputFormat& format, size_t count);

// Means over positions. They are infinite or NaN if an answer is.
struct Deviation {
  double policy_divergence = 0;  // Kullback and Leibler's, at a temperature of 1.
  double q_error = 0;
  double same_top_move = 0;
};
Deviation MeanDeviation(std::span<const Query> queries, std::span<const Answer> exact,
                        std::span<const Answer> rough);

// A trusted backend's answers for a few positions, to measure others against.
class Comparison {
 public:
  static absl::StatusOr<Comparison> With(Backend& oracle);

  // The largest difference in Q, D, a prior or hundreds of plies left, in batches of these sizes.
  absl::StatusOr<double> LargestError(Backend& backend, std::span<const int> sizes) const;

 private:
  std::vector<Query> queries_;
  std::vector<Answer> answers_;
};

}  // namespace salvo
