#include "backends/host/serial_backend.h"

#include <condition_variable>
#include <mutex>

#include "backends/host/host_batch.h"

namespace salvo {
namespace {

class SerialBatch : public HostBatch {
 public:
  SerialBatch(SerialBackend& backend, int capacity) : HostBatch(capacity), backend_(backend) {}

  void Submit(int size, std::stop_token stop) override {
    SALVO_ASSERT(size > 0 && size <= std::ssize(queries_));
    size_ = size;
    stop_ = std::move(stop);
    ready_ = backend_.ScheduleBatch(size);
  }

  absl::Status Await() override {
    for (int i = 0; i < size_ && !stop_.stop_requested(); ++i) {
      backend_.Evaluate(queries_[i], answers_[i]);
    }
    if (ready_ != SerialBackend::Clock::time_point{}) {
      std::unique_lock lock(mutex_);
      sleep_.wait_until(lock, stop_, ready_, [] { return false; });
    }
    return stop_.stop_requested() ? absl::CancelledError() : absl::OkStatus();
  }

 private:
  SerialBackend& backend_;
  int size_ = 0;
  std::stop_token stop_;
  SerialBackend::Clock::time_point ready_;
  std::mutex mutex_;
  std::condition_variable_any sleep_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Batch>> SerialBackend::NewBatch(int capacity) {
  return std::make_unique<SerialBatch>(*this, capacity);
}

}  // namespace salvo
