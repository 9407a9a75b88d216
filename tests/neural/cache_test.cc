#include "neural/cache.h"

#include <gtest/gtest.h>

#include <atomic>
#include <thread>

#include "base/hash.h"

namespace salvo {
namespace {

// Every byte depends on the key, so that a mixture of two entries shows.
Evaluation EvaluationFor(uint64_t key, int moves) {
  Evaluation evaluation{
      Value(static_cast<float>(key % 100) / 100, 0, 7), static_cast<uint8_t>(moves), {}};
  for (int i = 0; i < moves; ++i) evaluation.priors[i] = static_cast<Prior>(Mix(key + i));
  return evaluation;
}

bool IsEvaluationFor(uint64_t key, int moves, const Evaluation& found) {
  const Evaluation wanted = EvaluationFor(key, moves);
  return found.value == wanted.value &&
         std::equal(wanted.priors.begin(), wanted.priors.begin() + moves, found.priors.begin());
}

TEST(Cache, KeepsEntriesOfEveryLengthUntilCleared) {
  for (const size_t slots : {1, 1000}) {
    Cache cache = Cache::Create(slots).value();
    for (int moves = 1; moves <= kMaxMoves; ++moves) {
      const uint64_t key = Mix(moves);
      Evaluation found;
      cache.Insert(key, EvaluationFor(key, moves));
      EXPECT_TRUE(cache.Find(key, moves, found) && IsEvaluationFor(key, moves, found)) << moves;
      EXPECT_FALSE(cache.Find(key ^ 1, moves, found));
      cache.Clear();
      EXPECT_FALSE(cache.Find(key, moves, found));
    }
  }
}

TEST(Cache, OfSizeZeroKeepsNothing) {
  Cache cache = Cache::Create(0).value();
  Evaluation found;
  cache.Insert(1, EvaluationFor(1, 20));
  EXPECT_FALSE(cache.Find(1, 20, found));
}

TEST(Cache, NeverReturnsATornEntry) {
  Cache cache = Cache::Create(4).value();
  std::atomic<int> hits = 0;
  std::atomic<int> torn = 0;
  const auto churn = [&](uint64_t seed) {
    for (uint64_t i = 0; i < 30'000; ++i) {
      const uint64_t key = Mix(Mix(seed + i) % 8);
      const int moves = static_cast<int>(30 + key % 60);
      if (Evaluation found; cache.Find(key, moves, found)) {
        ++(IsEvaluationFor(key, moves, found) ? hits : torn);
      } else {
        cache.Insert(key, EvaluationFor(key, moves));
      }
    }
  };
  {
    const std::jthread other(churn, 1'000'000);
    churn(0);
  }
  EXPECT_GT(hits, 0);
  EXPECT_EQ(torn, 0);
}

}  // namespace
}  // namespace salvo
