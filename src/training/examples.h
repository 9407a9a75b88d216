// Turns training records into the examples that a network learns from.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "lczero/network_file.h"
#include "lczero/training_record.h"
#include "neural/encoding/encoder.h"
#include "neural/learning/example.h"

namespace salvo {

// The value target is the game's result, moved by `q_ratio` toward the search's estimate. The error
// says why the record is of no use.
absl::Status ToExample(const lczero::TrainingRecord& record, const InputFormat& format,
                       float q_ratio, Example& example);

// Swaps the wings, unless either side may still castle. Not for canonical formats.
void Mirror(Example& example);

// Seeded positions from random games, with made-up targets, for checks and timings.
std::vector<Example> SampleExamples(int count, const InputFormat& format = {});

// A clock of up to 100 would drown out the other planes, so examples always have it in hundreds.
// These make up for that in the first layer's weights.
absl::Status AdaptToTraining(lczero::NetworkFile& file);
absl::Status AdaptToPlay(lczero::NetworkFile& file);

}  // namespace salvo
