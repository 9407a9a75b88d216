#include "backends/onnx/onnx_backend.h"

#include <deque>
#include <future>

#include "absl/strings/str_cat.h"
#include "backends/batch_sizes.h"
#include "backends/host/host_batch.h"
#include "base/status_macros.h"
#include "neural/sample_batches.h"
#include "system/machine.h"

namespace salvo::ort {
namespace {

class OnnxBackend : public Backend {
 public:
  OnnxBackend(OnnxNetwork network, Settings settings)
      : network_(std::move(network)), settings_(std::move(settings)) {}

  absl::Status Start() {
    // Fills the processor's cores, and is still over soon after a stop.
    constexpr int kProcessorBatch = 32;
    const std::vector<int>& sizes = settings_.batch_sizes;
    const Provider& provider = *settings_.session.provider;
    traits_.network = network_.traits;
    traits_.batch_sizes = sizes;
    traits_.best_batch = sizes.empty() ? kProcessorBatch : sizes.back();
    traits_.cheap_batch = sizes.empty() ? 1 : sizes.front();
    traits_.batches_in_flight = on_processor() ? 1 : 2;
    RETURN_IF_ERROR(OpenSessions());
    if (!on_processor()) std::string().swap(network_.model);
    constexpr double kMostSeconds = 0.25;  // After a longer batch, a search cannot stop in time.
    RETURN_IF_ERROR(settings_.tune && !sizes.empty()
                        ? TimeBatchSizes(*this, /*rounds=*/3, traits_, kMostSeconds)
                        : TimeBatch(*this, 1, 1).status());
    ASSIGN_OR_RETURN(const std::string device, provider.Probe(settings_.session.gpu));
    traits_.description =
        absl::StrCat(provider.backend, " (", device, ", ", NameOf(network_.input.type),
                     ", batches up to ", largest_batch(), ")");
    return absl::OkStatus();
  }

  const BackendTraits& traits() const override { return traits_; }

  absl::StatusOr<std::unique_ptr<Batch>> NewBatch(int capacity) override {
    return std::make_unique<OnnxBatch>(*this, capacity);
  }

  absl::Status SetThreads(int threads) override {
    if (threads == 0) threads = AvailableCores();
    if (!on_processor() || std::exchange(settings_.session.threads, threads) == threads)
      return absl::OkStatus();
    return OpenSessions();
  }

 private:
  // The runtime's calls block, so a card's run on a thread of their own while the search goes on.
  class OnnxBatch : public HostBatch {
   public:
    OnnxBatch(OnnxBackend& backend, int capacity) : HostBatch(capacity), backend_(backend) {}

    void Submit(int size, std::stop_token stop) override {
      SALVO_ASSERT(size > 0 && size <= std::ssize(queries_));
      result_ = std::async(
          backend_.on_processor() ? std::launch::deferred : std::launch::async,
          [=, this] { return backend_.Evaluate(queries().first(size), answers_, stop); });
    }
    absl::Status Await() override { return result_.get(); }

   private:
    OnnxBackend& backend_;
    std::future<absl::Status> result_;
  };

  bool on_processor() const { return !settings_.session.provider->on_gpu(); }
  int largest_batch() const {
    return traits_.batch_sizes.empty() ? traits_.best_batch : traits_.batch_sizes.back();
  }

  absl::Status OpenSessions() {
    const std::vector<int>& sizes = settings_.batch_sizes;
    std::deque<ModelSession> opened;
    for (size_t i = 0; i < (settings_.session_for_each_size ? sizes.size() : 1); ++i) {
      const int smallest = sizes.empty() ? 1 : sizes[i];
      const int largest = settings_.session_for_each_size ? smallest : largest_batch();
      RETURN_IF_ERROR(opened.emplace_back().Open(network_, settings_.session, smallest, largest));
    }
    sessions_.swap(opened);
    return absl::OkStatus();
  }

  absl::Status Evaluate(std::span<const Query> queries, std::span<Answer> answers,
                        const std::stop_token& stop) {
    const std::vector<int>& sizes = traits_.batch_sizes;
    while (!queries.empty()) {
      if (stop.stop_requested()) return absl::CancelledError();
      const int count = std::min<int>(std::ssize(queries), largest_batch());
      const size_t index = std::ranges::lower_bound(sizes, count) - sizes.begin();
      ModelSession& session = sessions_[settings_.session_for_each_size ? index : 0];
      RETURN_IF_ERROR(
          session.Run(queries.first(count), sizes.empty() ? count : sizes[index], answers));
      queries = queries.subspan(count);
      answers = answers.subspan(count);
    }
    return absl::OkStatus();
  }

  OnnxNetwork network_;
  Settings settings_;
  BackendTraits traits_;
  std::deque<ModelSession> sessions_;
};

}  // namespace

MadeBackend MakeBackend(OnnxNetwork network, Settings settings) {
  auto backend = std::make_unique<OnnxBackend>(std::move(network), std::move(settings));
  RETURN_IF_ERROR(backend->Start());
  return backend;
}

}  // namespace salvo::ort
