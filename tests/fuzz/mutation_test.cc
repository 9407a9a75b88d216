#include <gtest/gtest.h>

#include <random>

#include "fuzz/targets.h"

namespace salvo {
namespace {

TEST(Parsers, SurviveSeededDamageToTheirSamples) {
  for (const FuzzTarget& target : FuzzTargets()) {
    const std::string sample = target.sample();
    EXPECT_TRUE(target.run(sample)) << target.name;
    std::mt19937 random(1);
    int refused = 0;
    for (int round = 0; round < 150; ++round) {
      std::string bytes = sample;
      for (int change = 0; change <= round % 3; ++change) {
        const std::string piece = round % 2 == 0
                                      ? std::string(1, static_cast<char>(random()))
                                      : sample.substr(random() % sample.size(), random() % 5);
        bytes.replace(random() % bytes.size(),
                      random() % 4 == 0 ? 0 : std::max<size_t>(piece.size(), 1), piece);
      }
      refused += target.run(bytes) ? 0 : 1;
    }
    EXPECT_GT(refused, 0) << target.name;
  }
}

}  // namespace
}  // namespace salvo
