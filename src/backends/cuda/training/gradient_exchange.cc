#include "backends/cuda/training/gradient_exchange.h"

#include <numeric>

#include "backends/cuda/runtime/kernel_calls.h"
#include "base/status_macros.h"
#include "graph/training/parameter_layout.h"

namespace salvo::cuda {

absl::Status GradientExchange::Connect(Cluster& cluster, CUstream compute, bool narrow) {
  compute_ = compute;
  narrow_ = narrow;
  ASSIGN_OR_RETURN(nccl_, LoadNccl());
  ASSIGN_OR_RETURN(stream_, NewStream());
  ASSIGN_OR_RETURN(event_, NewEvent(/*timed=*/false));
  Nccl::Id id{};
  if (cluster.leads()) RETURN_IF_ERROR(nccl_.Check(nccl_.ncclGetUniqueId(&id), "starting"));
  std::string bytes(id.bytes, sizeof(id));
  cluster.Broadcast(bytes);
  bytes.copy(id.bytes, sizeof(id));
  void* communicator = nullptr;
  RETURN_IF_ERROR(
      nccl_.Check(nccl_.ncclCommInitRank(&communicator, cluster.size(), id, cluster.rank()),
                  "connecting the ranks, which need a GPU each"));
  // Unlike ncclCommDestroy, this does not wait for ranks that may have failed.
  communicator_.reset(communicator, nccl_.ncclCommAbort);
  return absl::OkStatus();
}

absl::Status GradientExchange::Start(std::span<float> values) {
  if (narrow_ && narrowed_size_ < values.size()) {
    RETURN_IF_ERROR(Record(event_, stream_.get()));
    RETURN_IF_ERROR(WaitFor(event_));
    ASSIGN_OR_RETURN(narrowed_, Allocate(2 * values.size()));
    narrowed_size_ = values.size();
  }
  RETURN_IF_ERROR(MakeWait(stream_.get(), compute_, event_));
  void* const data = narrow_ ? narrowed_.get() : values.data();
  // As many warps as the length allows share the conversions.
  const graph::Shape run{1,
                         static_cast<int>(std::gcd(values.size(), graph::ParameterLayout::kRow))};
  const auto runs = static_cast<int>(values.size() / run.channels);
  const auto wide = graph::Operand::Plain(values.data(), run);
  const auto narrow = graph::Operand::Plain(data, run, graph::NumberFormat::kBf16);
  if (narrow_) RETURN_IF_ERROR(Convert(stream_.get(), runs, wide, narrow));
  RETURN_IF_ERROR(nccl_.Check(
      nccl_.ncclAllReduce(data, data, values.size(), narrow_ ? Nccl::kBfloat16 : Nccl::kFloat32,
                          Nccl::kSum, communicator_.get(), stream_.get()),
      "summing gradients"));
  return narrow_ ? Convert(stream_.get(), runs, narrow, wide) : absl::OkStatus();
}

absl::Status GradientExchange::Finish() { return MakeWait(compute_, stream_.get(), event_); }

}  // namespace salvo::cuda
