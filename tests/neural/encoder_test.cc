#include "neural/encoding/encoder.h"

#include <set>

#include "chess/movegen.h"
#include "chess/notation.h"
#include "neural/encoding/policy_index.h"
#include "neural/evaluator.h"
#include "support/recordings.h"

namespace salvo {
namespace {

TEST(Encoder, MatchesLc0InEveryFormatAndFill) {
  SKIP_WITHOUT_SHARED_DATA();
  const std::map<std::string, HistoryFill> fills{{"no", HistoryFill::kNo},
                                                 {"fen_only", HistoryFill::kFenOnly},
                                                 {"always", HistoryFill::kAlways}};
  for (const auto& [game, lc0] : ReadRecordings("extra/inputs.jsonl")) {
    SCOPED_TRACE(lc0["name"].dump() + lc0["history_fill"].dump() + lc0["input_format"].dump());
    const InputFormat format = InputFormat::FromNumber(lc0["input_format"]).value();
    const chess::LegalMoves moves(game.position());
    Query query;
    WriteQuery(game, moves, format, fills.at(lc0["history_fill"]), query);

    EXPECT_EQ(OrientationOf(game.position(), format).transform, lc0["transform"].get<int>());
    EXPECT_NEAR(query.planes.clock, lc0["plane_109"].get<float>(), 1e-6);
    for (int plane = 0; plane < kInputPlanes; ++plane) {
      if (plane == kClockPlane) continue;
      const std::string hex = lc0["planes"].value(std::to_string(plane), "0");
      ASSERT_EQ(query.planes.masks[plane], std::stoull(hex, nullptr, 16)) << "plane " << plane;
    }
    std::map<std::string, int> indices;
    for (int i = 0; i < moves.size(); ++i) {
      indices[chess::ToUci(moves[i], lc0["chess960"])] = query.policy_indices[i];
    }
    EXPECT_EQ(indices, (lc0["indices"].get<std::map<std::string, int>>()));
  }
}

TEST(Encoder, GivesEachLegalMoveItsOwnIndex) {
  for (uint32_t seed = 0; seed < 200; ++seed) {
    const chess::Game game = RandomGame(seed, static_cast<int>(seed));
    const chess::LegalMoves moves(game.position());
    Query query;
    WriteQuery(game, moves, *InputFormat::FromNumber(seed % 2 ? 1 : 5), HistoryFill::kAlways,
               query);
    const std::set indices(&query.policy_indices[0], &query.policy_indices[moves.size()]);
    EXPECT_EQ(std::ssize(indices), moves.size());
    EXPECT_LT(*indices.rbegin(), kPolicySize);
  }
}

}  // namespace
}  // namespace salvo
