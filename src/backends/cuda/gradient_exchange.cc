#include "backends/cuda/gradient_exchange.h"

#include "backends/cuda/training_kernels.h"
#include "base/status_macros.h"

namespace salvo::cuda {

absl::StatusOr<GradientExchange> GradientExchange::Connect(Cluster& cluster, cudaStream_t compute,
                                                           bool narrow) {
  GradientExchange exchange;
  exchange.compute_ = compute;
  exchange.narrow_ = narrow;
  ASSIGN_OR_RETURN(exchange.nccl_, LoadNccl());
  ASSIGN_OR_RETURN(exchange.stream_, NewStream());
  ASSIGN_OR_RETURN(exchange.event_, NewEvent(/*timed=*/false));
  const Nccl& nccl = exchange.nccl_;
  Nccl::Id id{};
  if (cluster.leads()) RETURN_IF_ERROR(nccl.Check(nccl.ncclGetUniqueId(&id), "starting"));
  std::string bytes(id.bytes, sizeof(id));
  cluster.Broadcast(bytes);
  bytes.copy(id.bytes, sizeof(id));
  void* communicator = nullptr;
  RETURN_IF_ERROR(
      nccl.Check(nccl.ncclCommInitRank(&communicator, cluster.size(), id, cluster.rank()),
                 "connecting the ranks, which need a GPU each"));
  // Unlike ncclCommDestroy, this does not wait for ranks that may have failed.
  exchange.communicator_.reset(communicator, nccl.ncclCommAbort);
  return exchange;
}

absl::Status GradientExchange::Start(std::span<float> values) {
  constexpr auto kBf16 = TrainingPrecision::kBf16;
  const FloatLines floats{values.data(), static_cast<int>(values.size())};
  if (narrow_ && narrowed_size_ < values.size()) {
    RETURN_IF_ERROR(Check(cudaStreamSynchronize(stream_.get()), "summing gradients"));
    ASSIGN_OR_RETURN(narrowed_, Allocate(2 * values.size()));
    narrowed_size_ = values.size();
  }
  RETURN_IF_ERROR(MakeWait(stream_.get(), compute_));
  void* const data = narrow_ ? narrowed_.get() : values.data();
  if (narrow_) RETURN_IF_ERROR(Check(Narrow(stream_.get(), kBf16, floats, data), "launching"));
  RETURN_IF_ERROR(nccl_.Check(
      nccl_.ncclAllReduce(data, data, values.size(), narrow_ ? Nccl::kBfloat16 : Nccl::kFloat32,
                          Nccl::kSum, communicator_.get(), stream_.get()),
      "summing gradients"));
  if (!narrow_) return absl::OkStatus();
  return Check(Widen(stream_.get(), kBf16, data, floats, /*accumulates=*/false), "launching");
}

absl::Status GradientExchange::Finish() { return MakeWait(compute_, stream_.get()); }

// A wait is for the event's latest record at the time of the call, so one event serves them all.
absl::Status GradientExchange::MakeWait(cudaStream_t waiting, cudaStream_t awaited) const {
  RETURN_IF_ERROR(Check(cudaEventRecord(event_.get(), awaited), "summing gradients"));
  return Check(cudaStreamWaitEvent(waiting, event_.get(), 0), "summing gradients");
}

}  // namespace salvo::cuda
