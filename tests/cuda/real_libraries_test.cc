#include "backends/cuda/runtime/libraries.h"
#include "support/status_matchers.h"
#include "system/shared_library.h"

#if __has_include(<nccl.h>)
#include <nccl.h>
#endif

namespace salvo::cuda {
namespace {

// Opening them needs no GPU, and checks every name that Salvo looks up.
TEST(NvidiaLibraries, HaveEveryFunctionThatSalvoCalls) {
  const absl::StatusOr<Cudnn> cudnn = LoadCudnn();
  const absl::StatusOr<Cublas> cublas = LoadCublas();
  if (MessageOf(cudnn).find("cannot open") != std::string::npos) GTEST_SKIP() << MessageOf(cudnn);
  ASSERT_OK(cudnn);
  ASSERT_OK(cublas);
  EXPECT_FAILS(cudnn->Check(CUDNN_STATUS_BAD_PARAM, "testing"), "BAD_PARAM");
  EXPECT_FAILS(cublas->Check(CUBLAS_STATUS_ALLOC_FAILED, "testing"), "allocation");
}

// The toolkit's stub has the driver's names, and nothing behind them.
TEST(NvidiaLibraries, TheDriverHasEveryFunctionThatSalvoCalls) {
  const absl::StatusOr<SharedLibrary> stub =
      SharedLibrary::Open("/usr/local/cuda/lib64/stubs/libcuda.so");
  if (!stub.ok()) GTEST_SKIP() << MessageOf(stub);
  Driver table;
#define EXPECT_FUNCTION(name) EXPECT_EXACTLY(name)
#define EXPECT_EXACTLY(name) EXPECT_TRUE(stub->Find(#name, table.name).ok()) << #name;
  SALVO_DRIVER_FUNCTIONS(EXPECT_FUNCTION)
}

#if __has_include(<nccl.h>)
TEST(NvidiaLibraries, NcclIsAsSalvoSpellsIt) {
  EXPECT_EQ(sizeof(Nccl::Id), sizeof(ncclUniqueId));
  EXPECT_THAT((std::array<int, 3>{ncclSum, ncclFloat32, ncclBfloat16}),
              testing::ElementsAre(Nccl::kSum, Nccl::kFloat32, Nccl::kBfloat16));
  const absl::StatusOr<Nccl> nccl = LoadNccl();
  if (MessageOf(nccl).find("cannot open") != std::string::npos) GTEST_SKIP() << MessageOf(nccl);
  ASSERT_OK(nccl);
  EXPECT_FAILS(nccl->Check(ncclInvalidArgument, "testing"), "invalid argument");
}
#endif

}  // namespace
}  // namespace salvo::cuda
