#include "backends/comparison.h"
#include "backends/cuda/cuda_backend.h"
#include "backends/reference/reference_backend.h"
#include "backends/registry.h"
#include "chess/notation.h"
#include "cuda/emulated_gpu.h"
#include "neural/models/generated_network.h"
#include "support/answers.h"
#include "support/recordings.h"
#include "support/status_matchers.h"

namespace salvo {
namespace {

struct GpuMode {
  const char* name;
  cuda::Kind kind;
  std::string options;
  double tolerance;
};

void PrintTo(const GpuMode& mode, std::ostream* out) { *out << mode.name; }

absl::StatusOr<std::unique_ptr<Backend>> UncheckedBackend(const Network& network, cuda::Kind kind,
                                                          const std::string& text) {
  const char* const name = cuda::kKindNames[static_cast<int>(kind)];
  return MakeUncheckedBackend(*FindBackendKind(name), text, network, /*cores=*/1);
}

class EveryGpuMode : public EmulatedGpu, public testing::WithParamInterface<GpuMode> {
 protected:
  void TearDown() override { EXPECT_EQ(machine.ragged_library_calls, 0); }

  // The sizes add up to the 46 recorded positions.
  static void ExpectLc0Outputs(const std::string& file) {
    SCOPED_TRACE(file);
    const std::vector<Recording> recordings =
        ReadRecordings(file.substr(0, file.find('.')) + ".jsonl");
    const auto path = SharedData(file.starts_with("extra/") ? "golden" : "nets") / file;
    const auto backend = UncheckedBackend(LoadNetwork(path).value(), GetParam().kind,
                                          GetParam().options + ",tune=false,max_batch=35");
    ASSERT_OK(backend);
    std::span<const Recording> rest = recordings;
    for (const size_t size : {1, 2, 3, 7, 33}) {
      std::vector<chess::Game> games;
      for (const Recording& recording : rest.first(size)) games.push_back(recording.game);
      const std::vector<Answer> answers = AnswersOf(**backend, games);
      for (size_t i = 0; i < size; ++i)
        ExpectRecordedValues(answers[i], rest[i], GetParam().tolerance);
      rest = rest.subspan(size);
    }
  }
};

TEST_P(EveryGpuMode, GivesLc0sOutputsForSmallNetworks) {
  SKIP_WITHOUT_SHARED_DATA();
  for (const char* file :
       {"tinygyal-8.pb", "meangirl-8.pb.gz", "synthetic-classical-old.pb.gz",
        "synthetic-se-old.pb.gz", "synthetic-classical-conv.pb.gz", "synthetic-se-conv.pb.gz"})
    ExpectLc0Outputs(file);
}

TEST_P(EveryGpuMode, GivesLc0sOutputsForMaia) {
  SKIP_WITHOUT_SHARED_DATA();
  ExpectLc0Outputs("maia-1900.pb.gz");
}

TEST_P(EveryGpuMode, MatchesTheReferenceOnceTunedWithOrWithoutGraphs) {
  const Network network =
      GenerateNetwork({.channels = 11, .se_hidden = 3, .classical_policy = true});
  const Comparison comparison = Comparison::With(*MakeReferenceBackend(network)).value();
  for (const std::string more : {",max_batch=4", ",tune=false,graph_capture=false,max_batch=4"}) {
    machine.graph_launches = 0;
    const auto backend = UncheckedBackend(network, GetParam().kind, GetParam().options + more);
    ASSERT_OK(backend);
    EXPECT_LT(comparison.LargestError(**backend, std::array{2, 9}).value(), GetParam().tolerance);
    EXPECT_EQ(machine.graph_launches > 0, more == ",max_batch=4");
  }
}

INSTANTIATE_TEST_SUITE_P(
    Modes, EveryGpuMode,
    testing::Values(
        GpuMode{"Cudnn", cuda::Kind::kCudnn, "", 0.001},
        GpuMode{"CudnnFp16", cuda::Kind::kCudnnFp16, "tensor_cores=on", 0.01},
        GpuMode{"CudnnFp16Sums", cuda::Kind::kCudnnFp16, "tensor_cores=off", 0.03},
        GpuMode{"Direct", cuda::Kind::kTensorCore, "accumulate=fp32,winograd=off", 0.01},
        GpuMode{"DirectFp16Sums", cuda::Kind::kTensorCore, "accumulate=fp16,winograd=off", 0.03},
        GpuMode{"Winograd", cuda::Kind::kTensorCore, "accumulate=fp32,winograd=on", 0.01},
        GpuMode{"WinogradFp16Sums", cuda::Kind::kTensorCore, "accumulate=fp16,winograd=on", 0.03}),
    testing::PrintToStringParamName());

class GpuKernels : public EmulatedGpu {};

// The backends differ in their convolutions, of which these networks have few.
class EveryGpuArithmetic : public EveryGpuMode {};

TEST_P(EveryGpuArithmetic, GivesLc0sOutputsForAttention) {
  SKIP_WITHOUT_SHARED_DATA();
  for (const std::string name : {"old", "plain", "dense", "promoted", "mixed"}) {
    ExpectLc0Outputs("synthetic-transformer-" + name + ".pb.gz");
  }
  ExpectLc0Outputs("synthetic-se-attention.pb.gz");
  ExpectLc0Outputs("extra/hybrid.pb.gz");
}

TEST_P(EveryGpuArithmetic, MatchesTheReferenceForAwkwardTransformers) {
  for (const NetworkShape& shape :
       {NetworkShape{.blocks = 0,
       .channels = 35,
       .encoders = 1,
       .heads = 3,
       .head_size = 17,
       .smolgen = 11,
       .dense_position = 3,
       .ffn_activation = lczero::LayerActivation::kSigmoid},
        {.blocks = 0, .channels = 16, .encoders = 2, .smolgen = 128, .summary_channels = 16}}) {
    const Network network = GenerateNetwork(shape);
    const Comparison comparison = Comparison::With(*MakeReferenceBackend(network)).value();
    const auto backend =
        UncheckedBackend(network, GetParam().kind, GetParam().options + ",tune=false,max_batch=2");
    ASSERT_OK(backend);
    EXPECT_LT(comparison.LargestError(**backend, std::array{1, 3}).value(), GetParam().tolerance);
  }
}

INSTANTIATE_TEST_SUITE_P(
    Modes, EveryGpuArithmetic,
    testing::Values(GpuMode{"Fp32", cuda::Kind::kCudnn, "", 0.001},
                    GpuMode{"Fp16", cuda::Kind::kCudnnFp16, "tensor_cores=off", 0.03},
                    GpuMode{"TensorCores", cuda::Kind::kTensorCore, "accumulate=fp32", 0.03}),
    testing::PrintToStringParamName());

// 144 channels fill no tile or slab exactly, and five boards no tile.
TEST_F(GpuKernels, EveryCompiledConvolutionMatchesTheReference) {
  const Network network = GenerateNetwork({.channels = 144, .se_hidden = 9, .mish = true});
  const Comparison comparison = Comparison::With(*MakeReferenceBackend(network)).value();
  for (int form = 0; form < 4 * cuda::kTileShapes; ++form) {
    const bool winograd = (form & 2) != 0;
    const bool fp16 = (form & 1) != 0;
    const std::string options =
        absl::StrCat("tune=false,max_batch=5,tile=", form / 4,
                     ",winograd=", winograd ? "on" : "off", ",accumulate=", fp16 ? "fp16" : "fp32");
    const auto backend = UncheckedBackend(network, cuda::Kind::kTensorCore, options);
    ASSERT_EQ(backend.ok(), cuda::IsCompiled(form / 4, winograd, fp16))
        << options << backend.status();
    if (!backend.ok()) continue;
    EXPECT_LT(comparison.LargestError(**backend, std::array{5}).value(), fp16 ? 0.004 : 0.001)
        << options;
  }
}

// From 64 boards on, the shared kernels divide their work differently.
TEST_F(GpuKernels, LargeBatchesMatchTheReferenceAndCrossTheBusPacked) {
  const Network network = GenerateNetwork({.channels = 40});
  const Comparison comparison = Comparison::With(*MakeReferenceBackend(network)).value();
  const auto backend = UncheckedBackend(network, cuda::Kind::kCudnn, "tune=false,max_batch=64");
  EXPECT_LT(comparison.LargestError(*backend.value(), std::array{16}).value(), 1e-4);
  EXPECT_EQ(machine.bytes_up + machine.bytes_down, 0);
  EXPECT_LT(comparison.LargestError(**backend, std::array{64}).value(), 1e-4);
  EXPECT_EQ(machine.bytes_up, 64 * static_cast<int64_t>(sizeof(Query)));
  EXPECT_THAT(machine.bytes_down, testing::AllOf(testing::Gt(0), testing::Lt(64 * 300)));
}

TEST_F(GpuKernels, LibrariesUseTensorCoresOnlyWhenAsked) {
  const auto uses_them = [this](cuda::Kind kind, const std::string& options) {
    machine = {};
    EXPECT_TRUE(
        UncheckedBackend(GenerateNetwork({.channels = 3}), kind, options + ",max_batch=2").ok());
    return machine.library_tensor_core_calls > 0;
  };
  EXPECT_FALSE(uses_them(cuda::Kind::kCudnn, ""));
  EXPECT_TRUE(uses_them(cuda::Kind::kCudnn, "tf32=true"));
  EXPECT_TRUE(uses_them(cuda::Kind::kCudnnFp16, ""));
  EXPECT_FALSE(uses_them(cuda::Kind::kCudnnFp16, "tensor_cores=off"));
}

TEST_F(GpuKernels, PrimitivesPassTheirCheckUnlessBroken) {
  ASSERT_OK(cuda::CheckPrimitives(0));
  machine.fp16_mma_error = 1;
  EXPECT_FAILS(cuda::CheckPrimitives(0), "mma with fp16 sums is wrong");
}

}  // namespace
}  // namespace salvo
