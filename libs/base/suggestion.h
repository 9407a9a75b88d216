// Suggestions for a mistyped name.
#pragma once

#include <string>
#include <vector>

namespace salvo {

// Such as "; did you mean 'threads'?", to follow an error. Empty if no known word is close.
std::string DidYouMean(const std::string& word, const std::vector<std::string>& known);

}  // namespace salvo
