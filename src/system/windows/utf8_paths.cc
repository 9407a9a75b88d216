// Makes std::filesystem::path read a string as UTF-8, which is how it writes one. MinGW's library
// reads it through the C locale, a byte to a character, and that runtime has no UTF-8 locale. So
// the linker is told to call this in place of std::codecvt<wchar_t, char, mbstate_t>::do_in.
#include <locale>

#include "system/windows/handle.h"

namespace salvo::native {

std::codecvt_base::result WidenUtf8(
    const void* facet, std::mbstate_t& state, const char* from, const char* from_end,
    const char*& from_next, wchar_t* to, wchar_t* to_end,
    wchar_t*& to_next) asm("__wrap__ZNKSt7codecvtIwciE5do_inERiPKcS3_RS3_PwS5_RS5_");

// Bytes that are not UTF-8 become U+FFFD, and so name a file that is not there.
std::codecvt_base::result WidenUtf8(const void* /*facet*/, std::mbstate_t& /*state*/,
                                    const char* from, const char* from_end, const char*& from_next,
                                    wchar_t* to, wchar_t* to_end, wchar_t*& to_next) {
  const int count = MultiByteToWideChar(CP_UTF8, 0, from, static_cast<int>(from_end - from), to,
                                        static_cast<int>(to_end - to));
  from_next = count > 0 ? from_end : from;
  to_next = to + count;
  return from_next == from_end ? std::codecvt_base::ok : std::codecvt_base::error;
}

}  // namespace salvo::native
