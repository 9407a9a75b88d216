#include "backends/registry.h"

#include <chrono>

#include "lczero/network_writer.h"
#include "neural/models/generated_network.h"
#include "support/answers.h"
#include "support/games.h"
#include "support/pattern_matchers.h"
#include "support/scratch_folder.h"
#include "support/status_matchers.h"

namespace salvo {
namespace {

class Registry : public testing::Test {
 protected:
  absl::StatusOr<std::unique_ptr<Backend>> Load(const BackendRequest& request) {
    return LoadBackend(request, [this](const std::string& text) { notices += text + "\n"; });
  }

  ScratchFolder folder;
  std::string network = folder.Write("net.pb", lczero::SerializeExactly(GenerateNetworkFile()));
  std::string notices;
};

TEST_F(Registry, ChoosesTrivialOnlyWithoutANetwork) {
  EXPECT_NE(Load({network, "auto", ""}).value()->traits().description, "trivial");
  EXPECT_EQ(Load({"", "auto", ""}).value()->traits().description, "trivial");
  EXPECT_THAT(notices, testing::HasSubstr("No network"));
}

TEST_F(Registry, LoadsEveryNameThatItListsOrSaysWhatIsLacking) {
  for (const std::string& name : BackendNames()) {
    const bool needs_gpu = std::set<std::string>{"tensor-core",   "cudnn-fp16",  "cudnn",
                                                 "cuda",          "cuda-fp16",   "onnx-migraphx",
                                                 "onnx-openvino", "onnx-coreml", "onnx-webgpu"}
                               .contains(name);
    EXPECT_THAT(MessageOf(Load({network, name, ""})),
                FitsPattern(needs_gpu ? "OK|cannot use .*" : "OK"))
        << name;
  }
  EXPECT_THAT(notices, testing::HasSubstr("'eigen' to mean cpu"));
}

TEST_F(Registry, ReadsLc0sOptionSyntaxAndWarnsOfUnusedKeys) {
  const auto backend = Load({network, "cpu", " blas( threads = 3, isa='baseline' ),gpu=1"});
  EXPECT_EQ(backend.value()->traits().description, "cpu (baseline, 3 threads) in fp32");
  EXPECT_THAT(notices, testing::HasSubstr("Ignoring backend option 'gpu'"));
}

TEST_F(Registry, ChangesTheThreadsWithoutTheFileUnlessAnOptionFixesThem) {
  const std::vector games{RandomGame(1, 9), RandomGame(2, 9)};
  const auto plain = Load({network, "cpu", "", 1}).value();
  const auto spread = Load({network, "cpu", "(threads=1),(precision=fp32)", 1}).value();
  const float q = AnswersOf(*plain, games)[1].q;
  std::filesystem::remove(network);
  ASSERT_OK(plain->SetThreads(3));
  EXPECT_EQ(plain->traits().threads, 3);
  EXPECT_EQ(AnswersOf(*plain, games)[1].q, q);
  ASSERT_OK(plain->SetThreads(0));
  EXPECT_EQ(plain->traits().threads, AvailableCores());
  ASSERT_OK(spread->SetThreads(3));
  EXPECT_THAT(spread->traits().description, HasPattern("1 thread.* \\+ .*3 threads"));
  EXPECT_NEAR(AnswersOf(*spread, games)[1].q, q, 1e-3);
}

TEST_F(Registry, NamesWhatIsWrong) {
  EXPECT_FAILS(Load({network, "abacus", ""}), "unknown backend 'abacus'");
  EXPECT_FAILS(Load({"", "cpu", ""}), "needs a network");
  EXPECT_FAILS(Load({folder.path("absent"), "cpu", ""}), "absent");
  EXPECT_FAILS(Load({network, "cpu", "threads=0"}), "threads must be a whole number from 1");
  EXPECT_FAILS(Load({network, "cpu", "precision=int4"}), "precision must be one of auto, fp32");
  EXPECT_FAILS(Load({network, "cpu", "value_head=st"}), "no value head named 'st'");
  EXPECT_FAILS(Load({network, "cpu", "isa=mmx"}), "isa must be one of");
  EXPECT_FAILS(Load({network, "tensor-core", "accumulate=int8"}), "accumulate must be one of");
  EXPECT_FAILS(Load({"", "random", "delay=nan"}), "delay must be a number");
}

TEST_F(Registry, RandomIsRepeatableAndUniform) {
  std::vector<chess::Game> games;
  for (uint32_t seed = 0; seed < 1000; ++seed) games.push_back(RandomGame(seed, 6));
  const auto answers = [&](const char* options) {
    return AnswersOf(*Load({"", "random", options}).value(), games);
  };
  const std::vector<Answer> first = answers("seed=1");
  EXPECT_EQ(answers("seed=1")[7].q, first[7].q);
  EXPECT_NE(answers("seed=2")[7].q, first[7].q);
  std::array<int, 4> q_quarters{};
  std::array<int, 4> logit_quarters{};
  for (const Answer& answer : first) {
    ++q_quarters.at(static_cast<size_t>(std::floor((answer.q + 1) * 2)));
    ++logit_quarters.at(static_cast<size_t>(std::floor(answer.logits[0] / 3 * 4)));
  }
  EXPECT_THAT(q_quarters, testing::Each(testing::Gt(200)));
  EXPECT_THAT(logit_quarters, testing::Each(testing::Gt(200)));
}

TEST_F(Registry, RandomTakesAtLeastItsDelays) {
  const auto backend = Load({"", "random", "delay=10,position_delay=5"});
  const auto start = std::chrono::steady_clock::now();
  AnswersOf(*backend.value(), std::vector(4, RandomGame(0, 0)));
  EXPECT_GE(std::chrono::steady_clock::now() - start, std::chrono::milliseconds(30));
}

TEST_F(Registry, TrivialCountsMaterialForTheSideToMove) {
  const std::vector games{GameFrom("4k3/8/8/8/8/8/8/3QK3 w"), GameFrom("4k3/8/8/8/8/8/8/3QK3 b")};
  const std::vector<Answer> answers = AnswersOf(*Load({"", "trivial", ""}).value(), games);
  EXPECT_GT(answers[0].q, 0.7);
  EXPECT_FLOAT_EQ(answers[1].q, -answers[0].q);
}

}  // namespace
}  // namespace salvo
