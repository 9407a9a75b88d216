#include "games/converter.h"

#include <iconv.h>

#include <cerrno>
#include <cstdint>
#include <memory>

namespace games {

Converter NewConverter(const std::string& encoding) {
  iconv_t opened = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<intptr_t>(opened) == -1) return nullptr;
  return [state = std::shared_ptr<void>(opened, iconv_close)](std::string& raw, bool is_last) {
    constexpr size_t kMaxGrowth = 4;  // The most bytes that UTF-8 takes for a character.
    std::string text(kMaxGrowth * raw.size(), '\0');
    char* in = raw.data();
    char* out = text.data();
    size_t in_left = raw.size();
    // A byte that is not valid passes as it is.
    for (size_t out_left = text.size();
         iconv(state.get(), &in, &in_left, &out, &out_left) == SIZE_MAX; --in_left, --out_left) {
      if (errno == E2BIG || out_left == 0 || (errno == EINVAL && !is_last)) break;
      *out++ = *in++;
    }
    text.resize(out - text.data());
    raw.erase(0, raw.size() - in_left);
    return text;
  };
}

}  // namespace games
