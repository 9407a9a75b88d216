#include "python/loaded_network.h"

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "chess/movegen.h"
#include "chess/notation.h"
#include "neural/encoding/policy_index.h"
#include "neural/evaluator.h"
#include "python/rows.h"
#include "search/pool/search_pool.h"

namespace salvo::python {
namespace {

// A pool owns its backends, and this one must outlast the pool.
class LentBackend : public Backend {
 public:
  explicit LentBackend(Backend& backend) : backend_(backend) {}

  const BackendTraits& traits() const override { return backend_.traits(); }
  absl::StatusOr<std::unique_ptr<Batch>> NewBatch(int capacity) override {
    return backend_.NewBatch(capacity);
  }

 private:
  Backend& backend_;
};

absl::Status NotFinite(const std::string& position) {
  return absl::InternalError(position + ": the network's output is not finite");
}

void SetValue(Value value, Searched& result) {
  result.q = value.q();
  WriteWdl(value.q(), value.d(), result.wdl.data());
}

Searched ResultOf(const Report& report, bool chess960) {
  Searched result;
  result.nodes = report.progress.nodes;
  const MoveReport& best = report.moves[0];
  SetValue(best.has_value ? best.edge.value : report.root.value, result);
  if (best.edge.proof.is_mate()) result.mate = best.edge.proof.moves_to_mate();
  for (const chess::Move move : best.line) result.line.push_back(chess::ToUci(move, chess960));
  for (const MoveReport& move : report.moves) {
    result.moves.push_back(chess::ToUci(move.edge.move, chess960));
    result.visits.push_back(move.edge.visits);
    result.values.push_back(move.has_value ? move.edge.value.q() : NAN);
    result.priors.push_back(move.prior);
  }
  return result;
}

class OnePositionJob : public SearchJob {
 public:
  OnePositionJob(const GivenPosition& position, int64_t nodes, const SearchOptions& options,
                 uint32_t seed, Searched& result)
      : position_(position), nodes_(nodes), options_(options), random_(seed), result_(result) {}

  Next Continue(const Report* report) override {
    const chess::Position& position = position_.game.position();
    if (report) {
      result_ = ResultOf(*report, position_.chess960);
    } else if (chess::CountLegalMoves(position) == 0) {
      SetValue(Proof::Of(position_.game.ending()).value(), result_);
      if (position.InCheck()) result_.mate = 0;
    } else {
      Limits limits;
      limits.nodes = nodes_;
      return Order{&position_.game, limits, &options_, &random_, 0, 0, false, /*lines=*/1};
    }
    return std::nullopt;
  }

 private:
  const GivenPosition& position_;
  int64_t nodes_;
  const SearchOptions& options_;
  std::mt19937 random_;
  Searched& result_;
};

absl::Status SetUciOptions(const std::map<std::string, std::string>& values, EngineOptions& engine,
                           const Notifier& notify) {
  OptionSet options;
  DeclareEngineOptions(options, engine, {engine.backend.backend});
  for (const auto& [name, value] : values) {
    if (const absl::Status set = options.SetUciOption(name, value); !set.ok())
      return absl::InvalidArgumentError(set.message());
    if (engine.backend != BackendRequest())
      return absl::InvalidArgumentError(name + " is set when the Network is made");
  }
  std::ranges::for_each(options.TakeNotices(), notify);
  return absl::OkStatus();
}

}  // namespace

absl::Status LoadedNetwork::Evaluate(const Positions& positions, const Outputs& outputs,
                                     const std::stop_token& stop) {
  std::vector<uint8_t> has_moves(positions.size());
  const auto write = [&](size_t index, Query& query) -> absl::Status {
    ASSIGN_OR_RETURN(const GivenPosition position, positions.Parse(index));
    const chess::LegalMoves moves(position.game.position());
    WriteQuery(position.game, moves, traits().network.input, HistoryFill::kFenOnly, query);
    has_moves[index] = !moves.empty();
    // A backend expects to be asked for some move.
    if (moves.empty()) query.policy_indices[query.move_count++] = 0;
    return absl::OkStatus();
  };
  const auto read = [&](size_t index, const Query& query, const Answer& answer) {
    if (!answer.IsFinite(query.move_count)) return NotFinite(positions.NameOf(index));
    std::array<float, kMaxMoves> priors;
    ExactPriors(std::span(answer.logits).first(query.move_count), 1, priors.data());
    for (int i = 0; has_moves[index] && i < query.move_count; ++i)
      outputs.policy[index * kPolicySize + query.policy_indices[i]] = priors[i];
    WriteWdl(answer.q, answer.d, outputs.wdl + index * kWdlRow);
    outputs.q[index] = answer.q;
    outputs.moves_left[index] = answer.m;
    return absl::OkStatus();
  };
  const std::lock_guard lock(turn_);
  return evaluator_.Run({positions.size(), write, read}, stop);
}

absl::StatusOr<std::vector<Answer>> LoadedNetwork::AnswerQueries(std::span<const Query> queries,
                                                                 const std::stop_token& stop) {
  std::vector<Answer> answers(queries.size());
  const auto write = [&](size_t index, Query& query) {
    query = queries[index];
    return absl::OkStatus();
  };
  const auto read = [&](size_t index, const Query& query, const Answer& answer) {
    answers[index] = answer;
    return answer.IsFinite(query.move_count) ? absl::OkStatus()
                                             : NotFinite(absl::StrCat("input ", index));
  };
  const std::lock_guard lock(turn_);
  RETURN_IF_ERROR(evaluator_.Run({queries.size(), write, read}, stop));
  return answers;
}

absl::StatusOr<std::vector<Searched>> LoadedNetwork::Search(const Positions& positions,
                                                            const SearchOrder& order,
                                                            const std::stop_token& stop) {
  std::vector<GivenPosition> given;
  for (size_t i = 0; i < positions.size(); ++i) {
    ASSIGN_OR_RETURN(GivenPosition position, positions.Parse(i));
    given.push_back(std::move(position));
  }
  EngineOptions options;
  // A small search would spend most of its time in faulting the pages of a large cache.
  options.cache_entries = static_cast<int>(std::min<double>(
      options.cache_entries, 4.0 * static_cast<double>(order.nodes) * given.size()));
  RETURN_IF_ERROR(SetUciOptions(order.uci_options, options, notify_));
  std::vector<Searched> results(given.size());
  if (given.empty()) return results;

  const std::lock_guard lock(turn_);
  SearchPool pool([&](const auto&...) { return std::make_unique<LentBackend>(*backend_); }, notify_,
                  stop);
  RETURN_IF_ERROR(pool.AddPlayer(options).status());
  size_t begun = 0;
  const auto next_job = [&]() -> std::unique_ptr<SearchJob> {
    if (begun == given.size()) return nullptr;
    const size_t i = begun++;
    return std::make_unique<OnePositionJob>(given[i], order.nodes, options.search, order.seed + i,
                                            results[i]);
  };
  RETURN_IF_ERROR(pool.Run(0, order.nodes, next_job, static_cast<int>(given.size())));
  return results;
}

}  // namespace salvo::python
