// Planted bugs, each of which the stand-ins must expose.
#include "cuda_host/primitives.h"

#include <thread>

#include "backends/cuda/runtime/launch.h"
#include "backends/cuda/runtime/matrix_multiplier.h"
#include "cuda/emulated_gpu.h"
#include "support/status_matchers.h"

namespace salvo::cuda {
namespace {

enum class Bug {
  kNone,
  kNoBarrier,
  kNoWait,
  kWaitsForTooFew,
  kOverwritesEarly,
  kOverrun,
  kDivergentShuffle,
  kEarlyExit
};

struct Reversal {
  uint4* words;
  Bug bug;
};

// Reverses 64 words twice over, by way of shared memory.
void ReversalKernel(Reversal job) {
  const unsigned thread = threadIdx.x;
  if (job.bug == Bug::kEarlyExit && thread == 5) return;
  if (job.bug == Bug::kDivergentShuffle && thread % 2 == 0) __shfl_xor_sync(~0U, 0.0f, 1);
  CopyAsync(SharedMemory() + thread + (job.bug == Bug::kOverrun ? 1 : 0), job.words + thread);
  CommitCopies();
  if (job.bug == Bug::kWaitsForTooFew) WaitForCopies<1>();
  if (job.bug != Bug::kNoWait && job.bug != Bug::kWaitsForTooFew) WaitForCopies<0>();
  if (job.bug != Bug::kNoBarrier) __syncthreads();
  const uint4 word = SharedMemory()[63 - thread];
  if (job.bug != Bug::kOverwritesEarly) __syncthreads();
  SharedMemory()[thread] = word;
  WaitForCopies<0>();
  __syncthreads();
  job.words[thread] = SharedMemory()[63 - thread];
}

SALVO_KERNEL(Reverse, 64, Reversal, ReversalKernel)
SALVO_KERNEL(SetFlag, 1024, bool*, [](bool* flag) { *flag = true; })

class Emulator : public EmulatedGpu {
 protected:
  void SetUp() override { ASSERT_OK(SelectGpu(0)); }

  std::string OutcomeOf(Bug bug) {
    machine = {};
    std::array<uint4, 64> words{};
    for (unsigned i = 0; i < 64; ++i) words[i].x = i;
    const DeviceMemory memory = Upload(std::as_bytes(std::span(words))).value();
    absl::Status status = Launch{nullptr, "Reverse", {1}, 64, sizeof(words)}.With(
        Reversal{static_cast<uint4*>(memory.get()), bug});
    status.Update(CopyToHost(memory.get(), std::as_writable_bytes(std::span(words))));
    if (!status.ok()) return MessageOf(status);
    return std::ranges::all_of(words,
                               [&](const uint4& word) { return word.x == &word - words.data(); })
               ? "right"
               : "wrong";
  }
};

TEST_F(Emulator, ExposesRacesAndMisusedInstructions) {
  EXPECT_EQ(OutcomeOf(Bug::kNone), "right");
  for (const Bug bug :
       {Bug::kNoBarrier, Bug::kNoWait, Bug::kWaitsForTooFew, Bug::kOverwritesEarly}) {
    EXPECT_EQ(OutcomeOf(bug), "wrong") << static_cast<int>(bug);
  }
  EXPECT_THAT(OutcomeOf(Bug::kOverrun), testing::HasSubstr("out of range"));
  EXPECT_THAT(OutcomeOf(Bug::kDivergentShuffle), testing::HasSubstr("diverged"));
  EXPECT_THAT(OutcomeOf(Bug::kEarlyExit), testing::HasSubstr("barrier"));
}

TEST_F(Emulator, EnforcesLaunchLimits) {
  bool ran = false;
  const auto launch = [&](Grid grid, int threads, size_t shared_bytes) {
    return Launch{nullptr, "SetFlag", grid, threads, shared_bytes}.With(&ran);
  };
  ASSERT_OK(launch({1}, 1024, 64 << 10));
  EXPECT_FAILS(launch({1}, 1056, 0), "block size");
  EXPECT_FAILS(launch({1, 65536}, 32, 0), "grid size");
  EXPECT_FAILS(launch({1}, 32, 228 << 10), "shared memory");
  EXPECT_FAILS((Launch{nullptr, "SetFlag", {1}, 32}.With(0)), "not those of SetFlag");
  EXPECT_FAILS((Launch{nullptr, "Absent", {1}, 32}.With(0)), "no kernel Absent");
  ASSERT_OK(Check(driver().cuStreamSynchronize(nullptr), "testing"));
}

TEST_F(Emulator, RunsNothingUntilItIsWaitedFor) {
  const Stream stream = NewStream().value();
  bool ran = false;
  ASSERT_OK((Launch{stream.get(), "SetFlag", {1}, 32}.With(&ran)));
  driver().cuStreamSynchronize(nullptr);
  EXPECT_FALSE(ran);
  driver().cuStreamSynchronize(stream.get());
  EXPECT_TRUE(ran);
}

TEST_F(Emulator, RefusesWhatACaptureForbids) {
  const Stream stream = NewStream().value();
  const Stream branch = NewStream().value();
  const Event event = NewEvent(/*timed=*/false).value();
  EXPECT_FAILS(Capture(stream.get(), [] { return Allocate(1).status(); }), "during a capture");
  EXPECT_FAILS(Capture(stream.get(), [&] { return MakeWait(branch.get(), stream.get(), event); }),
               "not joined");
}

TEST_F(Emulator, GivesAThreadNoContextButAnyMayFreeMemory) {
  DeviceMemory memory = Allocate(1).value();
  std::thread([&] {
    EXPECT_FAILS(Allocate(1), "no context");
    memory.reset();
  }).join();
  EXPECT_EQ(machine.device_fault, "");
}

TEST_F(Emulator, RefusesWhatCublasForbids) {
  const Stream stream = NewStream().value();
  const DeviceMemory a = Allocate(256).value();
  const DeviceMemory b = Allocate(256).value();
  MatrixMultiplier multiplier;
  ASSERT_OK(multiplier.Start(DescribeDevice(0).value(), stream.get(), CUDA_R_32F,
                             /*tensor_cores=*/false));
  ASSERT_OK(multiplier.Enqueue(a.get(), a.get(), b.get(), 8, 8, 8));
  EXPECT_FAILS(multiplier.Enqueue(a.get(), b.get(), b.get(), 8, 8, 8), "overlaps");
  EXPECT_FAILS(multiplier.Enqueue(a.get(), a.get(), b.get(), 9, 8, 8), "out of range");
  ASSERT_OK(multiplier.Enqueue(a.get(), a.get(), b.get(), 8, 4, 8));
  EXPECT_EQ(machine.ragged_library_calls, 1);
}

}  // namespace
}  // namespace salvo::cuda
