#include "system/pages.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "system/native.h"

namespace salvo {
namespace {

absl::Status CannotReserve(size_t bytes) {
  return absl::ResourceExhaustedError(
      absl::StrCat("out of memory: cannot reserve ", bytes >> 20, " MB"));
}

}  // namespace

absl::StatusOr<Pages> Pages::Reserve(size_t bytes) {
  ASSIGN_OR_RETURN(Pages pages, ReserveToGrow(bytes));
  if (!pages.GrowTo(bytes)) return CannotReserve(bytes);
  return pages;
}

absl::StatusOr<Pages> Pages::ReserveToGrow(size_t bytes) {
  constexpr size_t kHugePage = 2 << 20;
  Pages pages;
  pages.size_ = bytes + kHugePage;
  void* mapping = native::Reserve(pages.size_);
  if (!mapping) return CannotReserve(pages.size_);
  pages.mapping_ = {mapping, Release{pages.size_}};
  pages.start_ = std::align(kHugePage, bytes, mapping, pages.size_);
  return pages;
}

// Threads that race here commit the same pages twice, which does no harm.
bool Pages::Commit(size_t bytes) {
  constexpr size_t kStep = 16 << 20;  // Makes the calls rare.
  const size_t from = std::atomic_ref(usable_).load();
  const size_t to = std::min(bytes + kStep, size_);
  if (from >= bytes) return true;
  if (to < bytes || !native::Commit(as<char>() + from, to - from)) return false;
  std::atomic_ref(usable_).store(to);
  return true;
}

void Pages::Release::operator()(void* mapping) const { native::Release(mapping, bytes); }

}  // namespace salvo
