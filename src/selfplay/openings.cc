#include "selfplay/openings.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/hash.h"

namespace salvo {

chess::Position Chess960Start(int number) {
  constexpr std::array kWithKnights{"nnrkr", "nrnkr", "nrknr", "nrkrn", "rnnkr",
                                    "rnknr", "rnkrn", "rknnr", "rknrn", "rkrnn"};
  std::string others = kWithKnights[number / 96];
  others.insert(number / 16 % 6, "q");
  const auto [first, second] = std::minmax({2 * (number % 4) + 1, 2 * (number / 4 % 4)});
  const std::string rank = others.insert(first, "b").insert(second, "b");
  const std::string fen =
      absl::StrCat(rank, "/pppppppp/8/8/8/8/PPPPPPPP/", absl::AsciiStrToUpper(rank), " w KQkq");
  return chess::ParseFen(fen, /*chess960=*/true).value().position;
}

Openings::Openings(const SelfPlayOptions& options)
    : options_(options), order_(options.openings.size()) {
  std::iota(order_.begin(), order_.end(), 0);
  if (options.opening_order == OpeningOrder::kShuffled)
    std::ranges::shuffle(order_, std::mt19937_64(options.seed));
}

chess::PgnGame Openings::For(int64_t game) const {
  const uint64_t turn = options_.mirror_openings ? game / 2 : game;
  std::mt19937_64 random(Mix(options_.seed) ^ ~turn);
  chess::PgnGame opening;
  opening.chess960 = options_.chess960;
  if (order_.empty()) {
    if (options_.chess960) opening.start = Chess960Start(static_cast<int>(random() % 960));
    return opening;
  }
  const chess::PgnGame& entry =
      options_.openings[order_[(options_.opening_order == OpeningOrder::kRandom ? random() : turn) %
                               order_.size()]];
  opening.start = entry.start;
  opening.chess960 = opening.chess960 || entry.chess960;
  chess::Game line(entry.start);
  for (const chess::PgnMove& next : entry.moves) {
    if (next.move.is_null() || std::bernoulli_distribution(options_.opening_stop_chance)(random))
      break;
    line.Play(next.move);
    if (line.ending() != chess::Ending::kNone) break;
    opening.moves.push_back({next.move});
  }
  return opening;
}

}  // namespace salvo
