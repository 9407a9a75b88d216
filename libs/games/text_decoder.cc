#include "games/text_decoder.h"

#include <cerrno>
#include <locale>

namespace games {

// NOLINTNEXTLINE(performance-no-int-to-ptr): it is how iconv_open fails.
const auto kNoConverter = reinterpret_cast<iconv_t>(-1);

TextDecoder::TextDecoder(const std::string& encoding)
    : converter_(encoding.empty() ? kNoConverter : iconv_open("UTF-8", encoding.c_str())) {}

TextDecoder::~TextDecoder() {
  if (converts()) iconv_close(converter_);
}

bool TextDecoder::converts() const { return converter_ != kNoConverter; }

absl::string_view TextDecoder::Begin(std::streambuf& source) {
  source_ = &source;
  raw_.clear();
  if (converts()) iconv(converter_, nullptr, nullptr, nullptr, nullptr);
  underflow();
  return {gptr(), static_cast<size_t>(egptr() - gptr())};
}

TextDecoder::int_type TextDecoder::underflow() {
  constexpr size_t kBlockBytes = 1 << 16;
  constexpr size_t kMaxGrowth = 4;  // The most bytes that UTF-8 takes for a character.
  const size_t kept = raw_.size();
  raw_.resize(kept + kBlockBytes);
  raw_.resize(kept + source_->sgetn(&raw_[kept], kBlockBytes));
  const bool is_last = raw_.size() < kept + kBlockBytes;
  if (!converts()) {
    text_ = std::exchange(raw_, "");
  } else {
    text_.resize(kMaxGrowth * raw_.size());
    char* in = raw_.data();
    char* out = text_.data();
    size_t in_left = raw_.size();
    for (size_t out_left = text_.size();
         iconv(converter_, &in, &in_left, &out, &out_left) == SIZE_MAX; --in_left, --out_left) {
      if (errno == E2BIG || out_left == 0 || (errno == EINVAL && !is_last)) break;
      *out++ = *in++;
    }
    text_.resize(out - text_.data());
    raw_.erase(0, raw_.size() - in_left);
  }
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
