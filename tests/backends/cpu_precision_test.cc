#include <sstream>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "backends/comparison.h"
#include "backends/cpu/cpu_backend.h"
#include "backends/cpu/kernels/kernels.h"
#include "backends/registry.h"
#include "chess/fen.h"
#include "chess/notation.h"
#include "lczero/gzip_file.h"
#include "neural/models/generated_network.h"
#include "support/answers.h"
#include "support/games.h"
#include "support/shared_data.h"
#include "support/status_matchers.h"
#include "support/trained_transformer.h"

namespace salvo {
namespace {

std::unique_ptr<Backend> CpuWith(Network network, const std::string& options) {
  return MakeUncheckedBackend(kCpuBackend, options, std::move(network), /*cores=*/2).value();
}

Deviation DeviationOf(Backend& backend, std::span<const chess::Game> games,
                      std::span<const Answer> exact) {
  std::vector<Query> queries(games.size());
  for (size_t i = 0; i < games.size(); ++i) {
    queries[i].move_count = chess::CountLegalMoves(games[i].position());
  }
  return MeanDeviation(queries, exact, AnswersOf(backend, games));
}

// Every seventh position of some grandmasters' games.
std::vector<chess::Game> RealPositions(size_t count) {
  std::istringstream text(
      lczero::ReadInflated(SharedData("games/grandmasters.pgn.gz").string(), 1 << 20).value());
  std::vector<chess::Game> positions;
  chess::Game game(chess::StartPosition());
  int plies = 0;
  for (std::string word; positions.size() < count && text >> word;) {
    if (word.starts_with('[')) {
      std::getline(text, word);
      game = chess::Game(chess::StartPosition());
    } else if (const auto move =
                   chess::ParseSan(game.position(), word.substr(word.rfind('.') + 1))) {
      if (++plies % 7 == 0) positions.push_back(game);
      game.Play(*move);
    }
  }
  return positions;
}

TEST(Deviation, MeasuresAKnownCase) {
  Query query{};
  query.move_count = 2;
  const Answer exact{0.5f, 0, 0, {std::log(3.0f), 0}};
  const Answer rough{0.25f, 0, 0, {0, std::log(3.0f)}};
  const Deviation deviation = MeanDeviation({&query, 1}, {&exact, 1}, {&rough, 1});
  EXPECT_NEAR(deviation.policy_divergence, std::log(3.0) / 2, 1e-6);
  EXPECT_EQ(deviation.q_error, 0.25);
  EXPECT_EQ(deviation.same_top_move, 0);
}

TEST(CpuPrecision, EveryFormatOfEveryInstructionSetRoundsAsLittleAsItsBitsAllow) {
  const NetworkShape shapes[] = {
      {.blocks = 1, .channels = 37, .se_hidden = 5},
      {.blocks = 0, .channels = 70, .encoders = 1, .ffn_channels = 99, .smolgen = 33}};
  const std::vector games{RandomGame(1, 20), RandomGame(2, 51), RandomGame(3, 150)};
  for (const NetworkShape& shape : shapes) {
    const Network network = GenerateNetwork(shape);
    const std::vector<Answer> exact = AnswersOf(*CpuWith(network, "precision=fp32"), games);
    for (const cpu::Kernels& kernels : cpu::AvailableKernels()) {
      for (const auto& [precision, limit] :
           {std::pair{"int16", 1e-5}, {"bf16", 2e-3}, {"int8", 1e-2}}) {
        // No layer of so narrow a tower takes int8.
        if (shape.encoders == 0 && precision == std::string("int8")) continue;
        const std::string options =
            absl::StrCat("precision=", precision, ",isa=", kernels.instruction_set);
        const Deviation deviation = DeviationOf(*CpuWith(network, options), games, exact);
        EXPECT_LT(deviation.policy_divergence, limit) << options;
        EXPECT_LT(deviation.q_error, std::sqrt(limit) / 2) << options;
        EXPECT_GT(deviation.q_error, 0) << options;
      }
    }
  }
}

// Winograd's transforms multiply the errors. Without instructions for int16, the first layer and
// the policy's stay in fp32, between the others.
TEST(CpuPrecision, ATowerRunsInInt8OnEveryInstructionSet) {
  const Network network = GenerateNetwork({.blocks = 1, .channels = 70, .se_hidden = 5});
  const std::vector games{RandomGame(1, 20), RandomGame(2, 51), RandomGame(3, 150)};
  const std::vector<Answer> exact = AnswersOf(*CpuWith(network, "precision=fp32"), games);
  for (const cpu::Kernels& kernels : cpu::AvailableKernels()) {
    SCOPED_TRACE(kernels.instruction_set);
    const auto backend = CpuWith(network, "precision=int8,isa=" + kernels.instruction_set);
    EXPECT_THAT(backend->traits().description, testing::EndsWith("in int8"));
    const Deviation deviation = DeviationOf(*backend, games, exact);
    EXPECT_THAT(deviation.policy_divergence, testing::AllOf(testing::Gt(1e-5), testing::Lt(1e-2)));
    EXPECT_LT(deviation.q_error, 0.05);
    // A position alone gets the same bits.
    EXPECT_EQ(AnswersOf(*backend, std::span(games).last(1))[0].q, AnswersOf(*backend, games)[2].q);
  }
}

TEST(CpuPrecision, Int8SmoothsAChannelThatIsLargeAndOffCentre) {
  lczero::NetworkFile file =
      GenerateNetworkFile({.blocks = 0, .channels = 32, .encoders = 1, .ffn_channels = 32});
  // Scaling a ReLU's input, and dividing its output's weights by as much, changes nothing.
  constexpr float kScale = 300;
  file.tensors["encoder/0/ffn/dense1/biases"][0] = 3 * kScale;
  for (size_t i = 0; i < 32; ++i) {
    file.tensors["encoder/0/ffn/dense1/weights"][i] *= kScale;
    file.tensors["encoder/0/ffn/dense2/weights"][32 * i] /= kScale;
  }
  const Network network = BuildNetwork(std::move(file)).value();
  const std::vector games{RandomGame(1, 20), RandomGame(2, 51), RandomGame(3, 150)};
  const std::vector<Answer> exact = AnswersOf(*CpuWith(network, "precision=fp32"), games);
  EXPECT_LT(DeviationOf(*CpuWith(network, "precision=int8"), games, exact).policy_divergence, 5e-4);
}

TEST(CpuPrecision, IntegerSumsCannotOverflow) {
  // Equal weights times equal inputs meet the bound on a dot product exactly.
  lczero::NetworkFile file =
      GenerateNetworkFile({.blocks = 0, .channels = 32, .encoders = 1, .ffn_channels = 2048});
  std::ranges::fill(file.tensors["encoder/0/ffn/dense1/weights"], 0.0f);
  std::ranges::fill(file.tensors["encoder/0/ffn/dense1/biases"], 1e4f);
  std::vector<float>& weights = file.tensors["encoder/0/ffn/dense2/weights"];
  for (size_t i = 0; i < weights.size(); ++i) weights[i] = i / 2048 % 3 == 0 ? -1e-7f : 2e-7f;
  const Network network = BuildNetwork(std::move(file)).value();
  const std::vector games{RandomGame(1, 20)};
  const std::vector<Answer> exact = AnswersOf(*CpuWith(network, "precision=fp32"), games);
  for (const char* options : {"precision=int16", "precision=int8"}) {
    EXPECT_LT(DeviationOf(*CpuWith(network, options), games, exact).policy_divergence, 0.01);
  }
}

TEST(CpuPrecision, AutoKeepsFp32ForANetworkThatRoundingRuins) {
  const std::vector<cpu::Kernels> sets = cpu::AvailableKernels();
  if (std::ranges::count(sets, "sse4", &cpu::Kernels::instruction_set) == 0) GTEST_SKIP();
  lczero::NetworkFile file =
      GenerateNetworkFile({.blocks = 0, .channels = 32, .encoders = 1, .ffn_channels = 32});
  const auto choice = [&] {
    return CpuWith(BuildNetwork(file).value(), "isa=sse4")->traits().description;
  };
  EXPECT_THAT(choice(), testing::EndsWith("in int16"));
  // One huge channel, which nothing reads, takes all the steps from the others.
  file.tensors["encoder/0/ffn/dense1/biases"][0] = 1e7f;
  for (int out = 0; out < 32; ++out)
    file.tensors["encoder/0/ffn/dense2/weights"][size_t{32} * out] = 0;
  EXPECT_THAT(choice(), testing::EndsWith("in fp32"));
}

TEST(CpuPrecision, AutoTakesInt8ForATrainedTransformerWhereItHasInstructions) {
  const Network network = TrainedTransformer();
  std::vector<chess::Game> games;
  for (int seed = 1; seed <= 24; ++seed) games.push_back(RandomGame(seed, 3 * seed));
  const std::vector<Answer> exact = AnswersOf(*CpuWith(network, "precision=fp32"), games);
  for (const cpu::Kernels& kernels : cpu::AvailableKernels()) {
    SCOPED_TRACE(kernels.instruction_set);
    const auto backend = CpuWith(network, "isa=" + kernels.instruction_set);
    EXPECT_EQ(absl::StrContains(backend->traits().description, "in int8"),
              kernels.arithmetic(cpu::Precision::kInt8).native);
    const Deviation deviation = DeviationOf(*backend, games, exact);
    EXPECT_LE(deviation.policy_divergence, 0.0005);
    EXPECT_LE(deviation.q_error, 0.01);
  }
}

TEST(CpuPrecision, AutoKeepsTheLayersOfALargeTowerWideThatLoseTooMuch) {
  if (!cpu::AvailableKernels()[0].arithmetic(cpu::Precision::kInt8).native) GTEST_SKIP();
  Network network = GenerateNetwork({.blocks = 2, .channels = 64});
  network.traits.multiply_adds = 1'000'000'000;
  const std::vector games{RandomGame(1, 20), RandomGame(2, 51), RandomGame(3, 150)};
  const std::vector<Answer> exact = AnswersOf(*CpuWith(network, "precision=fp32"), games);
  const auto first = CpuWith(network, ""), remembered = CpuWith(network, "");
  EXPECT_THAT(first->traits().description, testing::Not(testing::EndsWith("in int8")));
  EXPECT_EQ(remembered->traits().description, first->traits().description);
  const Deviation deviation = DeviationOf(*first, games, exact);
  EXPECT_EQ(DeviationOf(*remembered, games, exact).q_error, deviation.q_error);
  EXPECT_LT(deviation.policy_divergence,
            DeviationOf(*CpuWith(network, "precision=int8"), games, exact).policy_divergence);
}

// None of these positions is in its own sample.
void ExpectAutoToPlayAsFp32Does(const Network& network, const std::string& name, size_t positions) {
  static const std::vector<chess::Game> all_games = RealPositions(2000);
  ASSERT_EQ(all_games.size(), 2000U);
  const auto games = std::span(all_games).first(positions);
  // There, auto would keep networks this small in fp32.
  const bool lacks_vnni = cpu::AvailableKernels()[0].instruction_set == "avx512";
  const std::unique_ptr<Backend> backend = CpuWith(network, lacks_vnni ? "isa=avx2" : "");
  const Deviation deviation =
      DeviationOf(*backend, games, AnswersOf(*CpuWith(network, "precision=fp32"), games));
  absl::PrintF("%s on %s: divergence %.1e, Q error %.1e, same top move %.4f\n", name,
               backend->traits().description, deviation.policy_divergence, deviation.q_error,
               deviation.same_top_move);
  EXPECT_LE(deviation.policy_divergence, 0.002);
  EXPECT_LE(deviation.q_error, 0.01);
  EXPECT_GE(deviation.same_top_move, 0.97);
}

TEST(CpuPrecision, AutoPlaysATrainedTransformerAsFp32Does) {
  SKIP_WITHOUT_SHARED_DATA();
  ExpectAutoToPlayAsFp32Does(TrainedTransformer(), "t4x64.pb.gz", 1000);
}

class TrainedNetwork : public testing::TestWithParam<const char*> {};

TEST_P(TrainedNetwork, AutoPlaysAsFp32Does) {
  SKIP_WITHOUT_SHARED_DATA();
  ExpectAutoToPlayAsFp32Does(LoadNetwork((SharedData("nets") / GetParam()).string()).value(),
                             GetParam(), 2000);
}

INSTANTIATE_TEST_SUITE_P(Published, TrainedNetwork,
                         testing::Values("maia-1100.pb.gz", "maia-1900.pb.gz", "maia-2200.pb.gz",
                                         "meangirl-8.pb.gz", "goodgyal-5.pb.gz", "evilgyal-6.pb.gz",
                                         "tinygyal-8.pb"));

}  // namespace
}  // namespace salvo
