// Reinforcement learning: self-play, training and a gating match, over and over.
#pragma once

#include "loop/generation.h"
#include "selfplay/selfplay_options.h"
#include "training/trainer.h"

namespace salvo {

// Their folders are numbered with four digits.
inline constexpr int kMostGenerations = 9999;

struct LoopOptions {
  // With defaults for a laptop.
  LoopOptions();

  int generations = 100;
  int games = 300;
  int window = 6;  // In generations.
  int match_games = 60;
  float gate = 50;  // The score, in per cent, that a new network needs to take over.
  int parallelism = 0;
  SideOptions side;
  // Its folder, start and seed are the loop's, and its steps are those of one generation.
  TrainingOptions training;
};

// Only the leader's is called.
struct LoopListener {
  Notifier notify;
  std::function<void(const std::string& phase, double done)> on_progress;
  std::function<void(const Generation&)> on_generation;
  std::stop_token stop = {};
};

// Repeats self-play, training and a match. All that it knows is in its folder, so it resumes
// wherever it was killed, on any number of ranks.
absl::Status RunLearningLoop(const LoopOptions& options, const BackendLoader& loader,
                             const TrainingDevices& devices, Cluster& cluster,
                             const LoopListener& listener);

}  // namespace salvo
