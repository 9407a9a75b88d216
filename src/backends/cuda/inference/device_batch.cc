#include "backends/cuda/inference/device_batch.h"

#include <algorithm>
#include <cstddef>

#include "backends/cuda/runtime/launch_timer.h"
#include "base/status_macros.h"

namespace salvo::cuda {
namespace {

// Up to this size, kernels reach across the bus sooner than two copies could be set up.
constexpr int kZeroCopyPositions = 16;

class DeviceBatch : public Batch {
 public:
  DeviceBatch(StreamPool& pool, int capacity, PinnedMemory queries, PinnedMemory answers,
              Event done)
      : pool_(pool),
        capacity_(capacity),
        queries_(std::move(queries)),
        answers_(std::move(answers)),
        done_(std::move(done)) {
    std::uninitialized_value_construct_n(host_queries(), capacity);
    std::uninitialized_value_construct_n(host_answers(), capacity);
  }

  std::span<Query> queries() override { return {host_queries(), capacity_}; }
  std::span<const Answer> answers() const override { return {host_answers(), capacity_}; }

  void Submit(int size, std::stop_token /*stop*/) override {
    SALVO_ASSERT(size > 0 && static_cast<size_t>(size) <= capacity_);
    size_ = size;
    const std::lock_guard lock(pool_.mutex);
    StreamContext& context = pool_.streams[pool_.turn++ % pool_.streams.size()];
    submitted_ = SelectGpu(pool_.gpu);
    for (int first = 0; first < size && submitted_.ok(); first += piece_size()) {
      const auto enqueue = [&] {
        return EnqueuePiece(context, first, std::min(piece_size(), size - first));
      };
      submitted_ = trace_ && trace_->by_kernel ? timer_.Watch(enqueue) : enqueue();
    }
    // Even after a failure, Await must outlast whatever was enqueued.
    submitted_.Update(Record(done_, context.stream()));
  }

  absl::Status Await() override {
    submitted_.Update(WaitFor(done_));
    RETURN_IF_ERROR(submitted_);
    // Overflow depends on the position, so no check at the start could rule it out.
    for (int i = 0; i < size_; ++i) {
      if (!host_answers()[i].IsFinite(host_queries()[i].move_count)) {
        return absl::InternalError("the GPU's output was not finite");
      }
    }
    return trace_ ? ReadTrace() : absl::OkStatus();
  }

  absl::Status TraceInto(Trace& trace) override {
    RETURN_IF_ERROR(SelectGpu(pool_.gpu));
    marks_.resize((capacity_ + piece_size() - 1) / piece_size());
    for (Marks& marks : marks_) {
      for (Event& mark : marks) {
        ASSIGN_OR_RETURN(mark, NewEvent(/*timed=*/true));
      }
    }
    trace_ = &trace;
    return absl::OkStatus();
  }

 private:
  // Before, between and after the three phases of a piece.
  using Marks = std::array<Event, 4>;

  Query* host_queries() const { return static_cast<Query*>(queries_.host.get()); }
  Answer* host_answers() const { return static_cast<Answer*>(answers_.host.get()); }
  int piece_size() const { return pool_.batch_sizes.back(); }

  absl::Status EnqueuePiece(StreamContext& context, int first, int positions) {
    const auto mark = [&](int index) {
      if (!trace_) return absl::OkStatus();
      return Record(marks_[first / piece_size()][index], context.stream());
    };
    const bool copies = positions > kZeroCopyPositions;
    RETURN_IF_ERROR(mark(0));
    if (copies) {
      RETURN_IF_ERROR(
          Check(driver().cuMemcpyHtoDAsync(AddressOf(context.queries()), host_queries() + first,
                                           positions * sizeof(Query), context.stream()),
                "uploading"));
    }
    RETURN_IF_ERROR(mark(1));
    RETURN_IF_ERROR(context.Enqueue(
        copies ? context.queries() : static_cast<Query*>(queries_.on_device) + first,
        copies ? context.answers() : static_cast<Answer*>(answers_.on_device) + first, positions,
        *std::ranges::lower_bound(pool_.batch_sizes, positions)));
    RETURN_IF_ERROR(mark(2));
    if (copies) RETURN_IF_ERROR(Download(context, first, positions));
    return mark(3);
  }

  // Leaves behind the space for logits that no position of the piece uses.
  absl::Status Download(const StreamContext& context, int first, int positions) const {
    const int moves =
        std::ranges::max_element(host_queries() + first, host_queries() + first + positions, {},
                                 &Query::move_count)
            ->move_count;
    CUDA_MEMCPY2D copy{};
    copy.srcMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.srcDevice = AddressOf(context.answers());
    copy.dstMemoryType = CU_MEMORYTYPE_HOST;
    copy.dstHost = host_answers() + first;
    copy.srcPitch = copy.dstPitch = sizeof(Answer);
    copy.WidthInBytes = offsetof(Answer, logits) + moves * sizeof(float);
    copy.Height = positions;
    return Check(driver().cuMemcpy2DAsync(&copy, context.stream()), "downloading");
  }

  absl::Status ReadTrace() {
    *trace_ = {.by_kernel = trace_->by_kernel};
    RETURN_IF_ERROR(timer_.MoveInto(*trace_));
    const std::array phases{&trace_->upload, &trace_->compute, &trace_->download};
    for (int piece = 0; piece * piece_size() < size_; ++piece) {
      for (size_t phase = 0; phase < phases.size(); ++phase) {
        ASSIGN_OR_RETURN(const double seconds,
                         SecondsBetween(marks_[piece][phase], marks_[piece][phase + 1]));
        *phases[phase] += seconds;
      }
    }
    return absl::OkStatus();
  }

  StreamPool& pool_;
  size_t capacity_;
  PinnedMemory queries_;
  PinnedMemory answers_;
  Event done_;
  int size_ = 0;
  absl::Status submitted_;
  Trace* trace_ = nullptr;
  std::vector<Marks> marks_;
  LaunchTimer timer_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Batch>> NewDeviceBatch(StreamPool& pool, int capacity) {
  RETURN_IF_ERROR(SelectGpu(pool.gpu));
  ASSIGN_OR_RETURN(PinnedMemory queries, AllocatePinned(capacity * sizeof(Query)));
  ASSIGN_OR_RETURN(PinnedMemory answers, AllocatePinned(capacity * sizeof(Answer)));
  ASSIGN_OR_RETURN(Event done, NewEvent(/*timed=*/false));
  return std::make_unique<DeviceBatch>(pool, capacity, std::move(queries), std::move(answers),
                                       std::move(done));
}

}  // namespace salvo::cuda
