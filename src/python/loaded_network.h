// What salvo.Network holds: a backend, and the ways in which Python asks it about many positions.
// Calls from several threads take turns.
#pragma once

#include <map>
#include <mutex>

#include "neural/backend_loader.h"
#include "neural/bulk_evaluator.h"
#include "python/positions.h"

namespace salvo::python {

// Values are for the side to move. The lists have an entry for each legal move, the best first.
struct Searched {
  int64_t nodes = 0;
  float q = 0;
  std::array<float, 3> wdl{};
  std::optional<int> mate;
  std::vector<std::string> line;
  std::vector<std::string> moves;
  std::vector<int64_t> visits;
  std::vector<float> values;  // NaN for a move without one.
  std::vector<float> priors;
};

class LoadedNetwork {
 public:
  // Each has a row for each position, and `policy` starts as zeros.
  struct Outputs {
    float* policy;
    float* wdl;
    float* q;
    float* moves_left;
  };
  struct SearchOrder {
    int64_t nodes;
    std::map<std::string, std::string> uci_options;
    uint32_t seed;
  };

  LoadedNetwork(std::unique_ptr<Backend> backend, Notifier notify)
      : backend_(std::move(backend)), notify_(std::move(notify)), evaluator_(*backend_) {}

  const BackendTraits& traits() const { return backend_->traits(); }

  absl::Status Evaluate(const Positions& positions, const Outputs& outputs,
                        const std::stop_token& stop);
  absl::StatusOr<std::vector<Answer>> AnswerQueries(std::span<const Query> queries,
                                                    const std::stop_token& stop);
  absl::StatusOr<std::vector<Searched>> Search(const Positions& positions, const SearchOrder& order,
                                               const std::stop_token& stop);

 private:
  std::unique_ptr<Backend> backend_;
  Notifier notify_;
  std::mutex turn_;
  BulkEvaluator evaluator_;
};

}  // namespace salvo::python
