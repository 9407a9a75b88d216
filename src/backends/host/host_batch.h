// A batch in ordinary memory.
#pragma once

#include <vector>

#include "neural/backend.h"

namespace salvo {

class HostBatch : public Batch {
 public:
  explicit HostBatch(int capacity) : queries_(capacity), answers_(capacity) {}

  std::span<Query> queries() final { return queries_; }
  std::span<const Answer> answers() const final { return answers_; }

 protected:
  std::vector<Query> queries_;
  std::vector<Answer> answers_;
};

}  // namespace salvo
