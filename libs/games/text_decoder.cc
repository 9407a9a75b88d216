#include "games/text_decoder.h"

#include <locale>
#include <utility>

namespace games {

absl::string_view TextDecoder::Begin(std::streambuf& source) {
  source_ = &source;
  raw_.clear();
  Restart();
  underflow();
  return {gptr(), static_cast<size_t>(egptr() - gptr())};
}

TextDecoder::int_type TextDecoder::underflow() {
  constexpr size_t kBlockBytes = 1 << 16;
  const size_t kept = raw_.size();
  raw_.resize(kept + kBlockBytes);
  raw_.resize(kept + source_->sgetn(&raw_[kept], kBlockBytes));
  const bool is_last = raw_.size() < kept + kBlockBytes;
  text_ = converts() ? converter_(raw_, is_last) : std::exchange(raw_, "");
  bytes_given_ += std::ssize(text_);
  setg(text_.data(), text_.data(), text_.data() + text_.size());
  return text_.empty() ? traits_type::eof() : traits_type::to_int_type(text_[0]);
}

bool IsUtf8(absl::string_view text) {
  std::mbstate_t state{};
  const auto* const bytes = reinterpret_cast<const char8_t*>(text.data());
  return std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic())
             .length(state, bytes, bytes + text.size(), text.size()) == std::ssize(text);
}

}  // namespace games
