#include "system/pages.h"

#include <sys/mman.h>

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace salvo {

absl::StatusOr<Pages> Pages::Reserve(size_t bytes) {
  constexpr size_t kHugePage = 2 << 20;
  size_t size = bytes + kHugePage;
  void* mapping = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) {
    return absl::ResourceExhaustedError(
        absl::StrCat("out of memory: cannot reserve ", size >> 20, " MB"));
  }
  Pages pages;
  pages.mapping_ = {mapping, Unmap{size}};
  pages.start_ = std::align(kHugePage, bytes, mapping, size);
  madvise(pages.start_, size, MADV_HUGEPAGE);
  return pages;
}

// In pieces, as other threads cannot map memory meanwhile.
void Pages::Unmap::operator()(void* mapping) const {
  constexpr size_t kPiece = 64 << 20;
  for (size_t done = 0; done < bytes; done += kPiece) {
    munmap(static_cast<char*>(mapping) + done, std::min(kPiece, bytes - done));
  }
}

}  // namespace salvo
