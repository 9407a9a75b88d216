#include "backends/cpu/cpu_backend.h"

#include <gmock/gmock.h>

#include <latch>
#include <thread>

#include "backends/cpu/kernels/kernels.h"
#include "backends/reference/reference_backend.h"
#include "backends/registry.h"
#include "neural/models/generated_network.h"
#include "support/answers.h"
#include "support/games.h"

namespace salvo {
namespace {

std::unique_ptr<Backend> CpuBackendFor(const NetworkShape& shape, const std::string& options) {
  return MakeUncheckedBackend(kCpuBackend, options, GenerateNetwork(shape), /*cores=*/1).value();
}

std::vector<chess::Game> RandomGames(int count) {
  std::vector<chess::Game> games;
  games.reserve(count);
  for (int i = 0; i < count; ++i) games.push_back(RandomGame(i, 9 * i));
  return games;
}

std::vector<float> NumbersOf(Backend& backend, std::span<const chess::Game> games) {
  const std::vector<Answer> answers = AnswersOf(backend, games);
  std::vector<float> numbers;
  for (size_t i = 0; i < games.size(); ++i) {
    numbers.insert(numbers.end(), {answers[i].q, answers[i].d, answers[i].m});
    const auto logits = answers[i].logits.begin();
    numbers.insert(numbers.end(), logits, logits + chess::CountLegalMoves(games[i].position()));
  }
  return numbers;
}

TEST(CpuBackend, MatchesTheReferenceForAwkwardShapesAndEveryBatchSize) {
  const NetworkShape shapes[] = {
      {.blocks = 2, .channels = 37, .se_hidden = 5, .mish = true, .input_format = 5},
      {.blocks = 1, .channels = 3, .se_hidden = 0, .classical_policy = true, .wdl = false},
      {.blocks = 0, .channels = 16, .moves_left = false},
      {.channels = 9, .attention_policy = true, .policy_encoders = 1},
      {.channels = 9,
       .encoders = 1,
       .heads = 1,
       .head_size = 35,
       .ffn_activation = lczero::LayerActivation::kTanh},
      {.blocks = 0,
       .channels = 35,
       .encoders = 1,
       .heads = 3,
       .head_size = 5,
       .smolgen = 11,
       .dense_position = 3,
       .ffn_activation = lczero::LayerActivation::kSigmoid}};
  const std::vector<chess::Game> games = RandomGames(14);
  for (const NetworkShape& shape : shapes) {
    const std::vector<float> wanted =
        NumbersOf(*MakeReferenceBackend(GenerateNetwork(shape)), games);
    for (const cpu::Kernels& kernels : cpu::AvailableKernels()) {
      const std::unique_ptr<Backend> backend =
          CpuBackendFor(shape, "precision=fp32,isa=" + kernels.instruction_set);
      for (const size_t size : {14, 1, 2, 3, 5}) {
        const std::vector<float> numbers = NumbersOf(*backend, std::span(games).first(size));
        EXPECT_THAT(numbers, testing::Pointwise(testing::FloatNear(5e-4f),
                                                std::span(wanted).first(numbers.size())))
            << kernels.instruction_set << ", " << shape.channels << " channels, batch " << size;
      }
    }
  }
}

TEST(CpuBackend, GivesTheSameBitsHoweverTheWorkIsShared) {
  const std::vector<chess::Game> games = RandomGames(29);
  const std::vector<float> wanted = NumbersOf(*CpuBackendFor({}, "threads=1"), games);
  const std::unique_ptr<Backend> backend = CpuBackendFor({}, "threads=3");
  std::vector<std::jthread> callers;
  for (const size_t size : {29, 1, 7, 12}) {
    callers.emplace_back([&, size] {
      for (int round = 0; round < 4; ++round) {
        const std::vector<float> numbers = NumbersOf(*backend, std::span(games).first(size));
        EXPECT_TRUE(std::equal(numbers.begin(), numbers.end(), wanted.begin())) << size;
      }
    });
  }
}

TEST(CpuBackend, GivesTheSameBitsFromCompactAndTransformedWeights) {
  const std::vector<chess::Game> games = RandomGames(3);
  for (const cpu::Kernels& kernels : cpu::AvailableKernels()) {
    const auto numbers = [&](const std::string& compact) {
      return NumbersOf(
          *CpuBackendFor({.channels = 70}, compact + ",isa=" + kernels.instruction_set), games);
    };
    EXPECT_EQ(numbers("compact=0"), numbers("compact=3")) << kernels.instruction_set;
    EXPECT_EQ(numbers("compact=0"), numbers("compact=12")) << kernels.instruction_set;
  }
}

TEST(CpuBackend, GivesTheSameBitsInTheLongerPassesOfAWideNetwork) {
  const std::vector<chess::Game> games = RandomGames(25);
  const NetworkShape wide{.blocks = 0, .channels = 192};
  EXPECT_EQ(NumbersOf(*CpuBackendFor(wide, "compact=0"), games),
            NumbersOf(*CpuBackendFor(wide, "compact=12"), games));
}

// Both are just large enough for idle cores to help with a position.
TEST(CpuBackend, GivesTheSameBitsWhenOnePositionIsShared) {
  const std::vector<chess::Game> games = RandomGames(2);
  for (const NetworkShape& shape : {NetworkShape{.channels = 224},
                                    {.blocks = 0,
                                    .channels = 384,
                                    .encoders = 1,
                                    .heads = 3,
                                    .ffn_channels = 2048,
                                    .smolgen = 8}}) {
    for (const std::string mode : {"compact=0", "compact=2", "precision=int16"}) {
      const std::vector<float> wanted = NumbersOf(*CpuBackendFor(shape, mode), games);
      const std::unique_ptr<Backend> backend = CpuBackendFor(shape, mode + ",threads=3");
      ASSERT_GT(backend->traits().network.multiply_adds, 100'000'000);
      for (const size_t size : {1, 2, 1}) {
        const std::vector<float> numbers = NumbersOf(*backend, std::span(games).first(size));
        EXPECT_TRUE(std::equal(numbers.begin(), numbers.end(), wanted.begin())) << mode;
      }
    }
  }
}

TEST(CpuThreadTeam, DoesEachItemOnceWhenAStepIsShared) {
  cpu::ThreadTeam team;
  std::array<float, 2> scratches{};
  const std::jthread helper([&](const std::stop_token& stop) {
    team.Help(&scratches[1], [&] { return stop.stop_requested(); });
  });
  std::array<int, 7> counts{};
  for (int step = 1; step <= 20; ++step) {
    // Neither part ends before both have begun, so the helper must take one.
    std::latch both(2);
    team.ParallelFor(
        counts.size(), 2,
        [&](size_t first, size_t end, float* scratch) {
          both.arrive_and_wait();
          ++*scratch;
          for (size_t i = first; i < end; ++i) ++counts[i];
        },
        scratches.data());
    EXPECT_THAT(counts, testing::Each(step));
    EXPECT_THAT(scratches, testing::Each(step));
  }
}

TEST(CpuBackend, AbandonsABatchWhenAskedToStop) {
  const std::unique_ptr<Backend> backend = CpuBackendFor({}, "threads=2");
  const std::unique_ptr<Batch> batch = backend->NewBatch(40).value();
  std::stop_source stop;
  stop.request_stop();
  batch->Submit(40, stop.get_token());
  EXPECT_TRUE(absl::IsCancelled(batch->Await()));
}

}  // namespace
}  // namespace salvo
