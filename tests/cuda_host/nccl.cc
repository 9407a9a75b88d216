#include "backends/cuda/runtime/libraries.h"
#include "cuda_host/machine.h"
#include "cuda_host/operands.h"

// There is one real rank, so this checks ranges, types and the order of the streams, and no more.
absl::StatusOr<salvo::cuda::Nccl> salvo::cuda::LoadNccl() {
  using namespace cuda_host;
  Nccl nccl;
  nccl.ncclGetErrorString = [](int) { return LastReason().c_str(); };
  nccl.ncclGetUniqueId = [](Nccl::Id* id) {
    *id = {"unique"};
    return 0;
  };
  nccl.ncclCommInitRank = [](void** communicator, int /*ranks*/, Nccl::Id id, int /*rank*/) {
    *communicator = &machine();
    return id.bytes == std::string("unique") ? 0 : Refuse(1, "the id is not the leader's");
  };
  nccl.ncclCommAbort = [](void* /*communicator*/) { return 0; };
  nccl.ncclAllReduce = [](const void* from, void* to, size_t count, int type, int operation,
                          void* /*communicator*/, CUstream stream) {
    const auto lock = Lock();
    const Operand values{to, count, type == Nccl::kBfloat16, true};
    if (from != to || operation != Nccl::kSum || !values.IsValid()) return Refuse(1, "a bad sum");
    return static_cast<int>(Defer(stream, [=] {
      for (size_t i = 0; i < count; ++i) values.Set(i, values.At(i, false) * machine().ranks_alike);
    }));
  };
  return nccl;
}
