#include "games/archive_reader.h"

#include <archive.h>
#include <archive_entry.h>

namespace games {

// libarchive's own size for a block.
constexpr size_t kArchiveBlockBytes = 1 << 16;

ArchiveReader::ArchiveReader(std::streambuf& source)
    : source_(source),
      packed_(kArchiveBlockBytes),
      unpacked_(kArchiveBlockBytes),
      archive_(archive_read_new(), archive_read_free) {
  // One by one, as "all" includes filters that start other programs.
  for (const auto support :
       {archive_read_support_filter_gzip, archive_read_support_filter_zstd,
        archive_read_support_filter_bzip2, archive_read_support_filter_xz,
        archive_read_support_format_zip_streamable, archive_read_support_format_tar,
        archive_read_support_format_empty, archive_read_support_format_raw}) {
    support(archive_.get());
  }
  const auto read = [](archive* /*archive*/, void* data, const void** block) -> la_ssize_t {
    auto& self = *static_cast<ArchiveReader*>(data);
    *block = self.packed_.data();
    return self.source_.sgetn(self.packed_.data(), kArchiveBlockBytes);
  };
  opened_ = archive_read_open(archive_.get(), this, nullptr, read, nullptr) == ARCHIVE_OK;
}

std::optional<std::string> ArchiveReader::NextMember() {
  setg(nullptr, nullptr, nullptr);
  status_ = absl::OkStatus();
  archive_entry* entry = nullptr;
  int result = ARCHIVE_FATAL;
  // A warning is about a name that the locale cannot spell.
  while (opened_ && (result = archive_read_next_header(archive_.get(), &entry)) >= ARCHIVE_WARN) {
    if (result == ARCHIVE_EOF) return std::nullopt;
    if (result == ARCHIVE_RETRY) break;
    const char* const name = archive_entry_pathname(entry);
    if (archive_entry_filetype(entry) == AE_IFREG) return name ? name : "";
  }
  Fail();
  return std::nullopt;
}

bool ArchiveReader::is_single_file() const {
  return archive_format(archive_.get()) == ARCHIVE_FORMAT_RAW;
}

ArchiveReader::int_type ArchiveReader::underflow() {
  if (!status_.ok()) return traits_type::eof();
  const la_ssize_t count = archive_read_data(archive_.get(), unpacked_.data(), unpacked_.size());
  if (count < 0) Fail();
  if (count <= 0) return traits_type::eof();
  setg(unpacked_.data(), unpacked_.data(), unpacked_.data() + count);
  return traits_type::to_int_type(unpacked_[0]);
}

void ArchiveReader::Fail() {
  const char* const cause = archive_error_string(archive_.get());
  status_ = absl::DataLossError(cause ? cause : "the compressed data is corrupt");
}

}  // namespace games
