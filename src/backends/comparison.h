// Measures how far one backend's answers are from another's.
#pragma once

#include <vector>

#include "neural/backend.h"

namespace salvo {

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
  // With `cpu` in fp32, which is quick enough for any network.
  static absl::StatusOr<Comparison> WithCpu(const Network& network);

  // The largest difference in Q, D, a prior or hundreds of plies left, in batches of these sizes.
  absl::StatusOr<double> LargestError(Backend& backend, std::span<const int> sizes) const;

 private:
  std::vector<Query> queries_;
  std::vector<Answer> answers_;
};

}  // namespace salvo
