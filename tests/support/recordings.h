#pragma once

#include <fstream>
#include <nlohmann/json.hpp>
#include <vector>

#include "absl/strings/str_join.h"
#include "chess/movegen.h"
#include "chess/notation.h"
#include "neural/evaluation.h"
#include "support/games.h"
#include "support/shared_data.h"

namespace salvo {

// What lc0 made of one position.
struct Recording {
  chess::Game game;
  nlohmann::json fields;
};

// A relative name is among the reference data.
inline std::vector<Recording> ReadRecordings(const std::string& name) {
  std::vector<Recording> recordings;
  std::ifstream file(SharedData("golden") / name);
  for (std::string line; std::getline(file, line);) {
    const auto fields = nlohmann::json::parse(line);
    const std::string moves = absl::StrJoin(fields["moves"].get<std::vector<std::string>>(), " ");
    recordings.push_back({GameFrom(fields["fen"], moves, fields["chess960"]), fields});
  }
  EXPECT_FALSE(recordings.empty()) << name;
  return recordings;
}

// Compares Q, D and the priors.
inline void ExpectRecordedValues(const Answer& answer, const Recording& recording, double tolerance,
                                 double draw_tolerance = 0) {
  const nlohmann::json& lc0 = recording.fields;
  SCOPED_TRACE(lc0["name"].dump());
  EXPECT_NEAR(answer.q, lc0["q"].get<float>(), tolerance);
  EXPECT_NEAR(answer.d, lc0["d"].get<float>(), std::max(tolerance, draw_tolerance));
  const chess::LegalMoves moves(recording.game.position());
  std::vector<float> policy(moves.size());
  ExactPriors({answer.logits.data(), policy.size()}, 1, policy.data());
  for (int i = 0; i < moves.size(); ++i) {
    const std::string move = chess::ToUci(moves[i], lc0["chess960"]);
    EXPECT_NEAR(policy[i], lc0["policy"].at(move).get<float>(), tolerance) << move;
  }
}

}  // namespace salvo
