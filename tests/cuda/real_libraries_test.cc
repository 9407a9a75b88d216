#include "backends/cuda/runtime/libraries.h"
#include "support/status_matchers.h"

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
