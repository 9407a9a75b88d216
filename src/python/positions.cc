#include "python/positions.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/status_macros.h"
#include "chess/fen.h"
#include "chess/movegen.h"
#include "chess/notation.h"
#include "neural/query.h"

namespace salvo::python {
namespace {

auto WordsIn(std::string_view text) {
  return absl::StrSplit(absl::string_view(text.data(), text.size()), absl::ByAnyChar(" \t\r\n"),
                        absl::SkipEmpty());
}

bool NamesRooksByFile(std::string_view fen) {
  constexpr int kCastlingField = 2;
  for (int index = 0; const absl::string_view field : WordsIn(fen)) {
    if (index++ == kCastlingField) return field.find_first_not_of("KQkq-") != field.npos;
  }
  return false;
}

}  // namespace

absl::StatusOr<GivenPosition> Positions::Parse(size_t index) const {
  constexpr std::string_view kMovesWord = " moves";
  const auto refuse = [&](const auto&... cause) {
    return absl::InvalidArgumentError(absl::StrCat(NameOf(index), ": ", cause...));
  };
  std::string_view rest = texts_[index];
  const std::string_view fen = rest.substr(0, rest.find(kMovesWord));
  rest.remove_prefix(std::min(fen.size() + kMovesWord.size(), rest.size()));

  const absl::StatusOr<chess::ParsedFen> start = chess::ParseFenOfEitherKind(fen);
  if (!start.ok()) return refuse(start.status().message());
  for (const std::string& notice : start->Notices()) notify_(NameOf(index) + ": " + notice);
  chess::Game game(start->position);
  for (const absl::string_view word : WordsIn(rest)) {
    const std::optional<chess::Move> move = chess::ParseUci(game.position(), std::string(word));
    if (!move) return refuse("illegal move '", word, "' in ", chess::ToFen(game.position()));
    game.Play(*move);
  }
  if (chess::CountLegalMoves(game.position()) > kMaxMoves)
    return refuse("it has over ", kMaxMoves, " legal moves");
  return GivenPosition{std::move(game), NamesRooksByFile(fen)};
}

std::string Positions::NameOf(size_t index) const {
  constexpr size_t kLongestQuote = 120;
  const std::string& text = texts_[index];
  return absl::StrCat("position ", index, " (", text.substr(0, kLongestQuote),
                      text.size() > kLongestQuote ? "...)" : ")");
}

}  // namespace salvo::python
