#include "neural/evaluator.h"

#include <algorithm>

#include "base/hash.h"
#include "base/status_macros.h"
#include "neural/encoding/policy_index.h"

namespace salvo {
namespace {

constexpr std::array<float, kMaxMoves> kEqualLogits{};

}  // namespace

Evaluator::Request::Request(Evaluator& evaluator, std::unique_ptr<Batch> batch)
    : evaluator_(evaluator), batch_(std::move(batch)), results_(batch_->queries().size()) {
  keys_.reserve(results_.size());
}

bool Evaluator::Request::Contains(uint64_t cache_key) const {
  return std::ranges::find(keys_, cache_key) != keys_.end();
}

int Evaluator::Request::Add(const chess::Game& game, std::span<const chess::Move> moves) {
  const int index = size();
  SALVO_ASSERT(index < std::ssize(results_) && !moves.empty());
  keys_.push_back(evaluator_.CacheKey(game));
  WriteQuery(game, moves, evaluator_.traits().network.input, evaluator_.options_.history_fill,
             batch_->queries()[index]);
  results_[index].move_count = static_cast<uint8_t>(moves.size());
  return index;
}

absl::Status Evaluator::Request::Await() {
  RETURN_IF_ERROR(batch_->Await());
  const std::span<const Answer> answers = batch_->answers();
  for (int i = 0; i < size(); ++i) {
    evaluator_.cache_.Prefetch(keys_[i]);
    const Answer& answer = answers[i];
    Evaluation& result = results_[i];
    const bool finite = answer.IsFinite(result.move_count);
    if (!finite) ++evaluator_.faults_;
    result.value = finite ? Value(answer.q, answer.d, answer.m) : Value();
    QuantisePriors(std::span(finite ? answer.logits : kEqualLogits).first(result.move_count),
                   evaluator_.options_.policy_temperature, result.priors.data());
    evaluator_.cache_.Insert(keys_[i], result);
  }
  return absl::OkStatus();
}

std::vector<float> Evaluator::Request::ExactPriors(int index) const {
  const Answer& answer = batch_->answers()[index];
  const int count = results_[index].move_count;
  std::vector<float> priors(count);
  salvo::ExactPriors(std::span(answer.IsFinite(count) ? answer.logits : kEqualLogits).first(count),
                     evaluator_.options_.policy_temperature, priors.data());
  return priors;
}

uint64_t Evaluator::CacheKey(const chess::Game& game) const {
  const chess::Position& position = game.position();
  // Networks heed the clock more as the fifty-move rule comes near. Until then, positions whose
  // clocks lie in one band share an entry, which lets most transpositions hit.
  constexpr uint64_t kExactFrom = 80;
  constexpr uint64_t kBand = 16;
  const uint64_t clock = position.halfmove_clock();
  const uint64_t coarse_clock = clock < kExactFrom ? clock / kBand : clock;
  const uint64_t repeated = IsRepetitionForNetwork(game, game.length()) ? 1 : 0;
  uint64_t history = Mix(coarse_clock << 8 | repeated << 7 | position.en_passant());
  for (int back = 1; back <= std::min(options_.cache_history_length, game.length()); ++back) {
    history = Mix(history ^ game.ply(game.length() - back).position.key());
  }
  return position.key() ^ history;
}

absl::StatusOr<std::span<Evaluator::Request>> Evaluator::Requests(int count, int capacity) {
  if (capacity != capacity_) requests_.clear();
  capacity_ = capacity;
  while (std::ssize(requests_) < count) {
    ASSIGN_OR_RETURN(std::unique_ptr<Batch> batch, backend_.NewBatch(capacity));
    requests_.emplace_back(*this, std::move(batch));
  }
  for (Request& request : requests_) request.Clear();
  return std::span(requests_).first(count);
}

void WriteQuery(const chess::Game& game, std::span<const chess::Move> moves,
                const InputFormat& format, HistoryFill fill, Query& query) {
  SALVO_ASSERT(moves.size() <= kMaxMoves);
  const Orientation orientation = EncodePlanes(game, format, fill, query.planes);
  query.move_count = static_cast<int>(moves.size());
  PolicyIndices(moves, orientation, query.policy_indices.data());
}

}  // namespace salvo
