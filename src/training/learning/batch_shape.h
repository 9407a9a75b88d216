// How a training batch divides into groups of positions that are normalised together, and which of
// them are this rank's.
#pragma once

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace salvo {

struct BatchShape {
  // The groups are the largest that divide the batch, up to `largest_group`.
  static absl::StatusOr<BatchShape> Of(int positions, int largest_group, int rank = 0,
                                       int ranks = 1) {
    int group = largest_group;
    while (positions % group != 0) --group;
    const int64_t groups = positions / group;
    if (groups < ranks) {
      return absl::InvalidArgumentError(absl::StrCat(
          ranks, " ranks need a --batch-size of at least ", int64_t{ranks} * largest_group));
    }
    const auto start = [&](int of) { return static_cast<int>(groups * of / ranks); };
    return BatchShape{group, static_cast<int>(groups), start(rank), start(rank + 1) - start(rank)};
  }

  int positions() const { return group * groups; }
  int own_positions() const { return group * own_groups; }

  int group;  // Its size.
  int groups;
  int first_own_group;
  int own_groups;
};

}  // namespace salvo
