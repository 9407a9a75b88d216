#include "lczero/chunk_list.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <filesystem>
#include <memory>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace lczero {
namespace {

namespace fs = std::filesystem;

bool EndsIn(const fs::path& path, const char* ending) {
  return absl::EndsWithIgnoreCase(path.string(), ending);
}

bool IsHidden(const fs::path& path) { return path.filename().string().starts_with('.'); }

bool IsChunkName(const fs::path& path) {
  return EndsIn(path, ".gz") && !EndsIn(path, ".pb.gz") && !EndsIn(path, ".pgn.gz") &&
         !IsHidden(path);
}

void ListArchive(const std::string& path, ChunkList& list) {
  const std::unique_ptr<archive, int (*)(archive*)> tar(archive_read_new(), archive_read_free);
  archive_read_support_format_tar(tar.get());
  // Only the members' headers are read, so a larger block would be mostly wasted.
  constexpr size_t kBlockBytes = 1 << 12;
  int result = archive_read_open_filename(tar.get(), path.c_str(), kBlockBytes);
  for (archive_entry* entry = nullptr; result == ARCHIVE_OK || result == ARCHIVE_WARN;) {
    const char* const name = entry ? archive_entry_pathname(entry) : nullptr;
    if (name && archive_entry_filetype(entry) == AE_IFREG && IsChunkName(name)) {
      list.chunks.push_back({path, name, archive_filter_bytes(tar.get(), 0)});
    }
    result = archive_read_next_header(tar.get(), &entry);
  }
  if (result == ARCHIVE_EOF) return;
  const char* const cause = archive_error_string(tar.get());
  list.faults.push_back(absl::StrCat(path, ": ", cause ? cause : "the archive is damaged"));
}

void ListFile(const fs::path& path, ChunkList& list) {
  if (EndsIn(path, ".tar")) return ListArchive(path.string(), list);
  if (EndsIn(path, ".tar.gz") || EndsIn(path, ".tgz")) {
    list.faults.push_back(path.string() + ": a compressed archive must be gunzipped first");
  } else {
    list.chunks.push_back({path.string()});
  }
}

}  // namespace

absl::StatusOr<ChunkList> ListChunks(const std::vector<std::string>& paths) {
  ChunkList list;
  for (const std::string& path : paths) {
    std::error_code error;
    std::vector<fs::path> files;
    if (fs::is_directory(path, error)) {
      for (fs::recursive_directory_iterator file(path, error); !error && file != end(file);
           file.increment(error)) {
        std::error_code ignored;
        if (IsHidden(*file)) {
          file.disable_recursion_pending();
        } else if ((IsChunkName(*file) || EndsIn(*file, ".tar")) && !file->is_directory(ignored)) {
          files.push_back(*file);
        }
      }
    } else {
      files.emplace_back(path);
    }
    if (error)
      return absl::NotFoundError(absl::StrCat("cannot read '", path, "': ", error.message()));
    std::ranges::sort(files);
    for (const fs::path& file : files) ListFile(file, list);
  }
  return list;
}

}  // namespace lczero
