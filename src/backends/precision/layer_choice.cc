#include "backends/precision/layer_choice.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "backends/startup_cache.h"
#include "base/status_macros.h"

namespace salvo {
namespace {

// The policy's divergence and the square of the Q error, each as a share of its bound. Both grow in
// proportion to the noise's variance, so the layers' parts add up.
struct ErrorShares {
  double Larger() const { return std::max(policy, value); }

  double policy = 0;
  double value = 0;
};

class LayerChooser {
 public:
  LayerChooser(const Calibration& calibration, std::span<const Candidate> candidates)
      : calibration_(calibration), candidates_(candidates) {
    for (const Candidate& candidate : candidates) {
      const LayerCalibration& layer = calibration.layer(candidate.layer);
      estimates_.push_back(
          {candidate.noise * layer.policy_sensitivity, candidate.noise * layer.value_sensitivity});
    }
  }

  // `taken` has a flag for each candidate.
  LayerChoice ChoiceOf(const std::string& taken) const {
    LayerChoice choice{{}, candidates_.size()};
    double all = 0;
    for (size_t i = 0; i < candidates_.size(); ++i) {
      all += candidates_[i].work;
      if (!taken[i]) continue;
      choice.narrow.insert(candidates_[i].layer);
      choice.share_of_work += candidates_[i].work;
    }
    if (all > 0) choice.share_of_work /= all;
    return choice;
  }

  absl::StatusOr<std::string> Search(Trial trial, AccuracyBounds bounds, double least_share) {
    constexpr int kMostTrials = 5;
    // Each trial aims this much lower than the one before, as estimates and trials are both rough.
    constexpr double kCaution = 0.85;
    std::string taken(candidates_.size(), true);
    double aim = 1;
    for (int round = 0; round < kMostTrials; ++round) {
      const LayerChoice choice = ChoiceOf(taken);
      if (choice.share_of_work < least_share) break;
      ASSIGN_OR_RETURN(const std::vector<Answer> answers, trial(choice.narrow));
      const Deviation deviation =
          MeanDeviation(calibration_.queries(), calibration_.exact_answers(), answers);
      if (bounds.Admit(deviation)) return taken;
      Rescale(taken, {deviation.policy_divergence / bounds.policy_divergence,
                      std::pow(deviation.q_error / bounds.q_error, 2)});
      taken = BestWithin(aim *= kCaution);
    }
    return std::string(candidates_.size(), false);
  }

 private:
  // Makes the estimates of those that were taken add up to what was measured.
  void Rescale(const std::string& taken, ErrorShares measured) {
    constexpr double kOverflowed = 4;  // Says nothing of the size of the error, so back well off.
    for (double ErrorShares::*const part : {&ErrorShares::policy, &ErrorShares::value}) {
      double sum = 1e-300;
      for (size_t i = 0; i < estimates_.size(); ++i) sum += taken[i] ? estimates_[i].*part : 0;
      const double error = std::isfinite(measured.*part) ? measured.*part : kOverflowed;
      for (ErrorShares& estimate : estimates_) estimate.*part = estimate.*part / sum * error;
    }
  }

  // Greedily, by the error for the work. A layer whose estimate is not a number is never taken.
  std::string BestWithin(double aim) const {
    std::multimap<double, size_t> by_price;
    for (size_t i = 0; i < candidates_.size(); ++i) {
      const double price = (estimates_[i].policy + estimates_[i].value) / candidates_[i].work;
      if (!std::isnan(price)) by_price.emplace(price, i);
    }
    std::string taken(candidates_.size(), false);
    ErrorShares spent;
    for (const auto& [price, i] : by_price) {
      const ErrorShares more{spent.policy + estimates_[i].policy,
                             spent.value + estimates_[i].value};
      if (more.Larger() > aim) continue;
      spent = more;
      taken[i] = true;
    }
    return taken;
  }

  const Calibration& calibration_;
  std::span<const Candidate> candidates_;
  std::vector<ErrorShares> estimates_;
};

}  // namespace

std::string LayerChoice::Describe(const std::string& narrow_name,
                                  const std::string& wide_name) const {
  if (narrow.empty()) return wide_name;
  if (narrow.size() == candidates) return narrow_name;
  return absl::StrFormat("%s for %d of %d layers (%.0f%% of their work), else %s", narrow_name,
                         narrow.size(), candidates, 100 * share_of_work, wide_name);
}

absl::StatusOr<LayerChoice> ChooseNarrowLayers(const Calibration& calibration,
                                               std::span<const Candidate> candidates,
                                               const std::string& mode, Trial trial,
                                               AccuracyBounds bounds, double least_share) {
  const std::string kind = "layers";
  std::string question =
      absl::StrCat(mode, " ", bounds.policy_divergence, " ", bounds.q_error, " ", least_share);
  for (const auto& [layer, work, noise] : candidates) {
    absl::StrAppend(&question, " ", layer, " ", work, " ", noise);
  }
  std::optional<uint64_t> key = calibration.cache_key();
  if (key) key = Fingerprint(std::as_bytes(std::span(question)), *key);
  LayerChooser chooser(calibration, candidates);
  if (const auto taken = key ? Recall(kind, *key) : std::nullopt) return chooser.ChoiceOf(*taken);
  ASSIGN_OR_RETURN(const std::string taken, chooser.Search(trial, bounds, least_share));
  if (key) Remember(kind, *key, std::as_bytes(std::span(taken)));
  return chooser.ChoiceOf(taken);
}

}  // namespace salvo
