// How tensor-core runs a transformer's dense layers, and what it chooses for them.
#include <set>

#include "backends/comparison.h"
#include "backends/reference/reference_backend.h"
#include "backends/registry.h"
#include "cuda/emulated_gpu.h"
#include "neural/models/generated_network.h"
#include "neural/sample_batches.h"
#include "support/answers.h"
#include "support/games.h"
#include "support/status_matchers.h"
#include "support/trained_transformer.h"

namespace salvo {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;

class GpuDenseLayers : public EmulatedGpu {
 protected:
  // A card on which each halving of the numbers halves the time, and cuBLAS is a little slower.
  GpuDenseLayers() {
    machine.devices[0].name = testing::UnitTest::GetInstance()->current_test_info()->name();
    machine.seconds_for = [this](const std::string& name) {
      launched.insert(name);
      double seconds = name.find("Fp32Sums") != std::string::npos ? fp32_sums_seconds : 0;
      if (name.find("Fp16Sums") != std::string::npos) seconds = 2;
      if (name.find("Int8") != std::string::npos) seconds = int8_seconds;
      return seconds * (name.starts_with("cuBLAS") ? cublas_factor : name.ends_with("1") ? 1 : 1.1);
    };
  }

  // The description, or why there is no backend. `launched` then has the kernels of one batch.
  std::string Start(const std::string& text, bool checks = false) {
    std::vector<BackendOptions> options =
        BackendOptions::Parse("max_batch=1,streams=1,retune=true," + text).value();
    const auto made = FindBackendKind("tensor-core")
                          ->make({options[0], 1, [this] { return network; }, checks,
                                  [this](const std::string& notice) { notices += notice + "\n"; }});
    if (!made.ok()) return MessageOf(made);
    launched.clear();
    const Comparison comparison = Comparison::With(*MakeReferenceBackend(network)).value();
    error = comparison.LargestError(**made, std::array{3}).value();
    return (*made)->traits().description;
  }

  Network network = GenerateNetwork(
      {.blocks = 0, .channels = 32, .mish = true, .encoders = 1, .ffn_channels = 40});
  double fp32_sums_seconds = 4;
  double int8_seconds = 1;
  double cublas_factor = 1.2;
  std::set<std::string> launched;
  std::string notices;
  double error = 0;
};

TEST_F(GpuDenseLayers, MatchTheReferenceInEveryArithmetic) {
  network = GenerateNetwork({.blocks = 0,
                             .channels = 35,
                             .mish = true,
                             .encoders = 2,
                             .head_size = 16,
                             .smolgen = 16,
                             .dense_position = 3});
  for (const auto& [options, kernel, tolerance] :
       {std::tuple("accumulate=fp32,product_tile=0", "ProductFp32Sums0", 0.01),
        {"accumulate=fp16,product_tile=2", "ProductFp16Sums2", 0.02},
        {"accumulate=fp16,products=cublas", "cuBLASFp16Sums", 0.02},
        {"precision=int8-all,product_tile=1", "ProductInt8Tile1", 0.05},
        {"precision=int8-all", "cuBLASFp32Sums", 0.05}}) {
    SCOPED_TRACE(Start(std::string("tune=false,") + options));
    EXPECT_THAT(launched, Contains(kernel));
    EXPECT_LT(error, tolerance);
  }
}

TEST_F(GpuDenseLayers, TakeWhatIsFastestOnTheCard) {
  EXPECT_THAT(Start(""), AllOf(HasSubstr("on CUTLASS: int8"), HasSubstr("fp16 sums where faster")));
  EXPECT_THAT(launched, AllOf(Contains("ProductInt8Tile1"), Contains("ProductFp16Sums1")));
  // As on a card for data centres.
  fp32_sums_seconds = 2;
  cublas_factor = 0.4;
  EXPECT_THAT(Start(""), HasSubstr("no int8"));
  EXPECT_THAT(launched, AllOf(Contains("cuBLASFp32Sums"), Not(Contains(HasSubstr("Product"))),
                              Not(Contains(HasSubstr("Fp16Sums")))));
}

// With `auto`, on positions unlike those that it calibrates on.
TEST_F(GpuDenseLayers, KeepWithinTheBoundsForAttentionThatWasTrained) {
  network = TrainedTransformer();
  std::vector<Query> queries(24);
  std::vector<chess::Game> games;
  for (Query& query : queries) {
    const chess::Game& game =
        games.emplace_back(RandomGame(games.size(), 6 + static_cast<int>(games.size())));
    WriteQuery(game, chess::LegalMoves(game.position()), network.traits.input,
               HistoryFill::kFenOnly, query);
  }
  const auto answers = [&](const char* backend, const std::string& options) {
    return AnswersOf(*MakeUncheckedBackend(*FindBackendKind(backend), options, network, 1).value(),
                     games);
  };
  const std::vector<Answer> exact = answers("cpu", "precision=fp32");
  const Deviation deviation =
      MeanDeviation(queries, exact, answers("tensor-core", "max_batch=1,streams=1,product_tile=1"));
  // Twice what the choice allows on its own sample, and more than fp16 alone would give.
  EXPECT_THAT(deviation.policy_divergence, AllOf(testing::Gt(5e-6), testing::Lt(0.001)));
  EXPECT_LT(deviation.q_error, 0.01);
}

TEST_F(GpuDenseLayers, StayWideWhereNarrowNumbersLoseTooMuch) {
  machine.fp16_mma_error = 3;
  machine.int8_error = 100'000;
  Start("product_tile=1");
  EXPECT_LT(error, 0.02);
  EXPECT_THAT(launched, Contains("ProductFp32Sums1"));
  EXPECT_THAT(Start("precision=int8-all,tune=false", /*checks=*/true),
              HasSubstr("its results differ"));
}

TEST_F(GpuDenseLayers, FallBackOnCublas) {
  machine.cutlass_error = 3;
  EXPECT_THAT(Start("accumulate=fp32", /*checks=*/true),
              HasSubstr("dense layers on cuBLAS: fp32 sums"));
  EXPECT_THAT(notices, HasSubstr("Trying tensor-core without CUTLASS, as its results differ"));
  machine.has_cutlass = false;
  EXPECT_THAT(Start("tune=false,precision=bf16"),
              HasSubstr("cuBLAS, as this Salvo was built without CUTLASS"));
  EXPECT_THAT(notices, HasSubstr("no precision 'bf16'"));
  EXPECT_THAT(Start("precision=int8"), HasSubstr("those options need CUTLASS"));
}

}  // namespace
}  // namespace salvo
