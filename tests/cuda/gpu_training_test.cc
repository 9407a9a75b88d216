#include "backends/cuda/cuda_backend.h"
#include "cuda/emulated_gpu.h"
#include "graph/training/program.h"
#include "support/status_matchers.h"
#include "support/training_rig.h"

namespace salvo {
namespace {

class GpuTraining : public EmulatedGpu {};

TEST_F(GpuTraining, HasTheProcessorsGradients) {
  for (const NetworkShape& shape : {kTower, kOldTower, kTransformer, kMapTransformer}) {
    const lczero::NetworkFile file = GenerateNetworkFile(shape);
    const absl::StatusOr<graph::Parameters> gradients =
        SampleGradients(BuildNetwork(file).value(), DevicesFor("cudnn", ""), 4, 2);
    ASSERT_OK(gradients);
    EXPECT_LT(
        GradientError(*gradients,
                      SampleGradients(BuildNetwork(file).value(), DevicesFor("cpu"), 4, 2).value()),
        1e-3);
  }
  EXPECT_EQ(machine.library_tensor_core_calls, 0);
}

// The card also rounds the tensors between operations, which the processor does not.
TEST_F(GpuTraining, RoundsAsTheProcessorImitatesIt) {
  NetworkShape hybrid = kMapTransformer;
  hybrid.blocks = 1;
  const lczero::NetworkFile file = GenerateNetworkFile(hybrid);
  for (const auto& [precision, tensor_cores, tolerance] :
       {std::tuple(TrainingPrecision::kFp16, Toggle::kOff, 0.01),
        {TrainingPrecision::kBf16, Toggle::kAuto, 0.1},
        {TrainingPrecision::kFp32, Toggle::kOn, 0.02}}) {
    machine.library_tensor_core_calls = 0;
    const absl::StatusOr<graph::Parameters> gradients = SampleGradients(
        BuildNetwork(file).value(), DevicesFor("cudnn", "", precision, tensor_cores), 2, 2);
    ASSERT_OK(gradients);
    EXPECT_LT(GradientError(*gradients, SampleGradients(BuildNetwork(file).value(),
                                                        DevicesFor("cpu", "", precision), 2, 2)
                                            .value()),
              tolerance);
    EXPECT_EQ(machine.library_tensor_core_calls > 0, tensor_cores != Toggle::kOff);
  }
}

TEST_F(GpuTraining, KeepsActivationsIn16Bits) {
  const Network network = GenerateNetwork({.blocks = 4, .channels = 32});
  const graph::ParameterLayout layout(network.graph);
  const auto floats_for = [&](TrainingPrecision precision) {
    std::vector<std::vector<float>> memory;
    size_t floats = 0;
    graph::MemoryPlanner<float*> planner([&](size_t size) {
      floats += size;
      return memory.emplace_back(size).data();
    });
    std::vector<float> weights(layout.size());
    const graph::NumberFormat format = DevicesFor("cudnn", "", precision)[0]->activation_format();
    Compile(network.graph, layout, {8, 4, weights.data(), weights.data(), false, format}, planner);
    return static_cast<double>(floats);
  };
  EXPECT_LT(floats_for(TrainingPrecision::kBf16), 0.7 * floats_for(TrainingPrecision::kFp32));
}

TEST_F(GpuTraining, UpdatesAsTheProcessorDoesOnACardThatIsNearlyFull) {
  machine.devices[0] = {.capability = 86, .memory_bytes = 5'600'000};
  std::vector<graph::Parameters> weights;
  for (const char* backend : {"cudnn", "cpu"}) {
    const TrainingDevices devices = DevicesFor(backend, "");
    Cluster alone;
    const auto learner =
        Learner::Create(GenerateNetworkFile(kTower), {.optimizer = Optimizer::kSgd, .losses = {}},
                        *BatchShape::Of(8, 2), devices, alone);
    ASSERT_OK(learner);
    EXPECT_TRUE(!weights.empty() || (*learner)->description().find("1 x 8") == std::string::npos);
    (*learner)->Update((*learner)->FindGradients(SampleExamples(8)).value(), 1, 1, 0.5f);
    ASSERT_OK((*learner)->Read(Learner::kAverage, weights.emplace_back()));
  }
  EXPECT_LT(GradientError(weights[0], weights[1]), 1e-4);
}

TEST_F(GpuTraining, OrthogonalisesAsTheProcessorDoes) {
  std::vector<graph::Parameters> weights;
  for (const char* backend : {"cudnn", "cpu"}) {
    const TrainingDevices devices = DevicesFor(backend, "");
    Cluster alone;
    const auto learner =
        Learner::Create(GenerateNetworkFile(kTower), {.optimizer = Optimizer::kMuon, .losses = {}},
                        *BatchShape::Of(4, 2), devices, alone);
    ASSERT_OK(learner);
    (*learner)->Update((*learner)->FindGradients(SampleExamples(4)).value(), 1, 1, 0.1f);
    ASSERT_OK((*learner)->Read(Learner::kWeights, weights.emplace_back()));
  }
  const auto matrix = [](graph::Parameters& all) {
    return graph::Parameters{*all.find("input/weights")};
  };
  EXPECT_LT(GradientError(matrix(weights[0]), matrix(weights[1])), 1e-3);
}

TEST_F(GpuTraining, SumsOverRanksAfterWhatCameBeforeAndBeforeWhatFollows) {
  machine.ranks_alike = 3;
  for (const bool narrow : {false, true}) {
    const TrainingDevices devices = DevicesFor("cudnn", "");
    TrainingDevice& device = *devices[0];
    Cluster alone;
    ASSERT_OK(device.Join(alone, narrow));
    std::array<float, 2> values{1, 1.001f};
    const std::shared_ptr<float> memory = device.Allocate(2).value();
    device.Upload(std::as_bytes(std::span(values)), memory.get());
    const graph::Instruction doubling = graph::instruction::ForRows::OverArrays(
        graph::op::Scale{2}, 1, 2, memory.get(), memory.get());
    device.Run(doubling);
    device.StartSum({memory.get(), 2});
    device.FinishSums();
    device.Run(doubling);
    ASSERT_OK(device.Download(memory.get(), values));
    EXPECT_THAT(values, testing::ElementsAre(12, testing::FloatEq(narrow ? 12 : 12.012f)));
  }
}

TEST_F(GpuTraining, SaysWhatACardLacks) {
  EXPECT_FAILS(cuda::MakeTrainingDevice(0, {TrainingPrecision::kBf16, Toggle::kOff}),
               "needs its tensor cores");
  machine.devices[0].capability = 61;
  EXPECT_FAILS(cuda::MakeTrainingDevice(0, {.precision = TrainingPrecision::kBf16}), "no bf16");
  EXPECT_FAILS(cuda::MakeTrainingDevice(0, {.tensor_cores = Toggle::kOn}), "no tensor cores");
}

}  // namespace
}  // namespace salvo
