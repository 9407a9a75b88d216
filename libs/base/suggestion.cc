#include "base/suggestion.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/strings/ascii.h"

namespace salvo {
namespace {

// Without case, spaces and dashes.
std::string Letters(const std::string& word) {
  std::string letters = absl::AsciiStrToLower(word.substr(0, 100));
  std::erase_if(letters, [](char c) { return !absl::ascii_isalnum(c); });
  return letters;
}

size_t EditDistance(const std::string& a, const std::string& b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      diagonal = std::exchange(
          row[i], std::min({row[i] + 1, row[i - 1] + 1, diagonal + (letter == b[i - 1] ? 0 : 1)}));
    }
  }
  return row.back();
}

}  // namespace

std::string DidYouMean(const std::string& word, const std::vector<std::string>& known) {
  const std::string typed = Letters(word);
  const size_t allowed = typed.size() < 3 ? 0 : std::max<size_t>(2, typed.size() / 3);
  std::string suggestion;
  size_t nearest = allowed + 1;
  for (const std::string& candidate : known) {
    const std::string letters = Letters(candidate);
    size_t distance = EditDistance(typed, letters);
    if (typed.size() >= 4 && letters.starts_with(typed)) distance = std::min(distance, allowed);
    if (distance >= nearest || distance >= letters.size()) continue;
    nearest = distance;
    suggestion = "; did you mean '" + candidate + "'?";
  }
  return suggestion;
}

}  // namespace salvo
