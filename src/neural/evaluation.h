// A network's answer in the compact form that the search and the cache keep.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "neural/backend.h"

namespace salvo {

// An expected result in six bytes of fixed point, from one side's point of view.
class Value {
 public:
  class Mean;

  Value() = default;
  Value(float q, float d, float m)
      : q_(static_cast<int16_t>(Round((q + 1) * kQScale, 2 * kQScale) - kQScale)),
        d_(static_cast<uint16_t>(Round(d * kDScale, kDScale))),
        m_(static_cast<uint16_t>(Round(m * kMScale, UINT16_MAX))) {}

  float q() const { return static_cast<float>(q_) * (1.0f / kQScale); }  // Win less loss.
  float d() const { return static_cast<float>(d_) * (1.0f / kDScale); }  // Draw probability.
  float m() const { return static_cast<float>(m_) * (1.0f / kMScale); }  // Plies left.

  // As the player who moved here saw it, before the move.
  Value OnePlyEarlier() const {
    Value earlier = *this;
    earlier.q_ = static_cast<int16_t>(-q_);
    earlier.m_ = static_cast<uint16_t>(std::min(m_ + kMScale, UINT16_MAX));
    return earlier;
  }

  friend bool operator==(Value, Value) = default;

 private:
  static constexpr int kQScale = INT16_MAX;
  static constexpr int kDScale = UINT16_MAX;
  static constexpr int kMScale = 64;

  static int Round(float x, float max) {
    return static_cast<int>(std::clamp(x, 0.0f, max) * 2 + 1) / 2;
  }

  int16_t q_ = 0;
  uint16_t d_ = 0;
  uint16_t m_ = 0;
};

// Sums in integers, which are exact however many visits there are.
class Value::Mean {
 public:
  void Add(int64_t weight, Value value) {
    weight_ += weight;
    q_ += weight * value.q_;
    d_ += weight * value.d_;
    m_ += weight * value.m_;
  }

  Value value() const {
    const double share = 1 / static_cast<double>(weight_);
    // The shift keeps the number positive, so that it rounds to the nearest.
    const auto mean = [share](int64_t sum) {
      return static_cast<int>(static_cast<double>(sum) * share + (kQScale + 0.5)) - kQScale;
    };
    Value value;
    value.q_ = static_cast<int16_t>(mean(q_));
    value.d_ = static_cast<uint16_t>(mean(d_));
    value.m_ = static_cast<uint16_t>(mean(m_));
    return value;
  }

 private:
  int64_t weight_ = 0;
  int64_t q_ = 0;
  int64_t d_ = 0;
  int64_t m_ = 0;
};

// A probability in one byte: its negated logarithm in steps of 1/20, so within 2.5%.
enum class Prior : uint8_t {};

extern const std::array<float, 256> kProbabilityOfPrior;
inline float Probability(Prior prior) { return kProbabilityOfPrior[static_cast<uint8_t>(prior)]; }

// What the search keeps of a network's answer. Every byte counts, since the cache stores it as is.
struct Evaluation {
  Value value;
  uint8_t move_count;
  std::array<Prior, kMaxMoves> priors;  // In the order of the move generator.
};

// Both are a softmax of logits / temperature.
void QuantisePriors(std::span<const float> logits, float temperature, Prior* priors);
void ExactPriors(std::span<const float> logits, float temperature, float* priors);

}  // namespace salvo
