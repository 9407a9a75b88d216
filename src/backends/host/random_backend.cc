#include "backends/host/random_backend.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <mutex>

#include "backends/host/serial_backend.h"
#include "base/hash.h"
#include "base/status_macros.h"

namespace salvo {
namespace {

using Delay = std::chrono::duration<double, std::milli>;

struct RandomSettings {
  int seed = 0;
  bool uniform = false;
  Delay batch_delay{};
  Delay position_delay{};

  bool delayed() const { return batch_delay.count() + position_delay.count() > 0; }
};

BackendTraits TraitsFor(const RandomSettings& settings) {
  BackendTraits traits{.description = "random", .network = {.input = {}, .has_wdl = true}};
  // Typical of a GPU, and of lc0's default for a backend that states none.
  traits.best_batch = settings.delayed() ? 512 : 256;
  if (settings.delayed()) {
    traits.threads = traits.batches_in_flight = 2;  // As for a GPU.
    const auto spare = (BackendTraits::kNearlyAsLong - 1) * settings.batch_delay;
    traits.cheap_batch =
        static_cast<int>(std::clamp(spare / (settings.position_delay + Delay(1e-9)), 1.0,
                                    static_cast<double>(traits.best_batch)));
  }
  return traits;
}

// In [0, 1).
float Fraction(uint64_t bits) {
  return static_cast<float>(static_cast<int>(bits >> 40)) * 0x1p-24f;
}

class RandomBackend : public SerialBackend {
 public:
  explicit RandomBackend(const RandomSettings& settings)
      : SerialBackend(TraitsFor(settings)), settings_(settings) {
    uint64_t state = settings.seed;
    for (uint64_t& multiplier : multipliers_) multiplier = (state = Mix(state)) | 1;
  }

  void Evaluate(const Query& query, Answer& answer) const override {
    uint64_t hash = std::bit_cast<uint32_t>(query.planes.clock);
    for (int plane = 0; plane < kInputPlanes; ++plane) {
      // Without the fold, the top ranks would reach only the top bits.
      const uint64_t mask = query.planes.masks[plane];
      hash += (mask ^ mask >> 32) * multipliers_[plane];
    }
    hash = Mix(hash);
    constexpr float kLogitRange = 3;  // The likeliest move is at most twenty times the least.
    const float spread = settings_.uniform ? 0.0f : 1.0f;
    answer.q = spread * (2 * Fraction(hash) - 1);
    answer.d = (1 - std::abs(answer.q)) * Fraction(hash << 24);
    answer.m = 0;
    for (int i = 0; i < query.move_count; ++i) {
      answer.logits[i] = spread * kLogitRange * Fraction(Mix(hash + query.policy_indices[i]));
    }
  }

  Clock::time_point ScheduleBatch(int size) override {
    if (!settings_.delayed()) return {};
    const Delay delay = settings_.batch_delay + size * settings_.position_delay;
    const std::lock_guard lock(mutex_);
    busy_until_ =
        std::max(busy_until_, Clock::now()) + std::chrono::duration_cast<Clock::duration>(delay);
    return busy_until_;
  }

 private:
  RandomSettings settings_;
  std::array<uint64_t, kInputPlanes> multipliers_;
  std::mutex mutex_;
  Clock::time_point busy_until_;
};

MadeBackend MakeRandomBackend(const BackendSetup& setup) {
  BackendOptions& options = setup.options;
  ASSIGN_OR_RETURN(const int seed, options.Integer("seed", 0, 0, std::numeric_limits<int>::max()));
  ASSIGN_OR_RETURN(const bool uniform, options.Boolean("uniform", false));
  ASSIGN_OR_RETURN(const double delay, options.Number("delay", 0, 0, 10'000));
  ASSIGN_OR_RETURN(const double position_delay, options.Number("position_delay", 0, 0, 1000));
  return std::make_unique<RandomBackend>(
      RandomSettings{seed, uniform, Delay(delay), Delay(position_delay)});
}

}  // namespace

const BackendKind kRandomBackend{
    .name = "random", .make = MakeRandomBackend, .needs_network = false};

}  // namespace salvo
