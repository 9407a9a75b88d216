// The oracle for gradients: how the loss changes when the parameters are moved.
#pragma once

#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "support/training_rig.h"

namespace salvo {

// Moves each tensor in one direction. That mixes its gradient, which would expose a wrong size,
// with noise, which would expose a part that is missing.
inline void ExpectGradientsOfFiniteDifferences(Network network, const std::string& backend) {
  using formula::Losses;
  const TrainingDevices devices = DevicesFor(backend);
  const std::vector<Example> examples = SampleExamples(4);
  Cluster alone;
  const auto learner = Learner::Create(network, {}, *BatchShape::Of(4, 2), devices, alone).value();
  const graph::Parameters weights = network.graph.TakeParameters();
  const auto loss_with = [&](const graph::Parameters& moved) {
    learner->Write(Learner::kWeights, moved);
    const Scores scores = learner->FindGradients(examples).value().scores;
    return scores[Losses::kPolicyLoss] + scores[Losses::kValueLoss] +
           LossWeights().moves_left * scores[Losses::kMovesLeftLoss];
  };
  loss_with(weights);
  graph::Parameters gradients;
  ASSERT_TRUE(learner->Read(Learner::kGradients, gradients).ok());
  EXPECT_EQ(gradients.size(), weights.size());

  std::mt19937 random(1);
  std::normal_distribution<double> normal;
  for (const auto& [name, gradient] : gradients) {
    if (name.ends_with("/means") || name.ends_with("/variances")) continue;
    const double length =
        std::sqrt(std::inner_product(gradient.begin(), gradient.end(), gradient.begin(), 1e-10));
    std::vector<double> direction;
    for (const float slope : gradient) {
      direction.push_back(slope / length + normal(random) / std::sqrt(gradient.size()));
    }
    const double expected =
        std::inner_product(gradient.begin(), gradient.end(), direction.begin(), 0.0);
    const auto loss_at = [&, tensor = name](double distance) {
      graph::Parameters moved = weights;
      std::vector<float>& values = moved[tensor];
      for (size_t i = 0; i < values.size(); ++i)
        values[i] += static_cast<float>(distance * direction[i]);
      return loss_with(moved);
    };
    // Long steps drown the rounding, and short ones cross fewer kinks.
    const double tolerance = 0.02 * length + 2e-5;
    double error = INFINITY;
    for (const double step : {0.01, 0.1, 0.001}) {
      if (error < tolerance) break;
      error = std::abs((loss_at(step) - loss_at(-step)) / (2 * step) - expected);
    }
    EXPECT_LT(error, tolerance) << name << ", whose gradient is " << length << " long";
  }
}

}  // namespace salvo
