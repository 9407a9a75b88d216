#include "search/pool/shared_batch.h"

#include <algorithm>
#include <bit>

#include "base/status_macros.h"

namespace salvo {

class SharedBatch::Share : public Batch {
 public:
  Share(SharedBatch& whole, int capacity) : whole_(whole), queries_(capacity), answers_(capacity) {}
  ~Share() override { std::erase(whole_.submitted_, this); }

  std::span<Query> queries() override { return queries_; }
  std::span<const Answer> answers() const override { return answers_; }

  void Submit(int size, std::stop_token /*stop*/) override {
    waiting_ = size;
    whole_.submitted_.push_back(this);
  }
  absl::Status Await() override { return waiting_ > 0 ? whole_.Evaluate() : absl::OkStatus(); }

 private:
  friend class SharedBatch;

  SharedBatch& whole_;
  std::vector<Query> queries_;
  std::vector<Answer> answers_;
  int waiting_ = 0;
};

SharedBatch::SharedBatch(Backend& backend, int users, const SimulatedDevice& simulated)
    : backend_(backend), traits_(backend.traits()) {
  traits_.best_batch = std::max(traits_.best_batch / users, 1);
  traits_.cheap_batch = std::max(traits_.cheap_batch / users, 1);
  // Each search has a simulated device to itself.
  if (simulated.is_on()) simulated.SetBatchSizes(traits_);
}

absl::StatusOr<std::unique_ptr<Batch>> SharedBatch::NewBatch(int capacity) {
  return std::make_unique<Share>(*this, capacity);
}

absl::Status SharedBatch::Evaluate() {
  size_t size = 0;
  for (const Share* share : submitted_) size += share->waiting_;
  if (!batch_ || batch_->queries().size() < size) {
    ASSIGN_OR_RETURN(batch_, backend_.NewBatch(static_cast<int>(std::bit_ceil(size))));
  }
  auto query = batch_->queries().begin();
  for (const Share* share : submitted_)
    query = std::copy_n(share->queries_.begin(), share->waiting_, query);
  batch_->Submit(static_cast<int>(size), {});
  RETURN_IF_ERROR(batch_->Await());
  auto answer = batch_->answers().begin();
  for (Share* share : submitted_) {
    std::copy_n(answer, share->waiting_, share->answers_.begin());
    answer += std::exchange(share->waiting_, 0);
  }
  submitted_.clear();
  return absl::OkStatus();
}

}  // namespace salvo
