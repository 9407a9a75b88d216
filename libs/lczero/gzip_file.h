// Reading and making gzip files, the wrapping of lc0's networks and training records.
#pragma once

#include <cstddef>
#include <memory>
#include <streambuf>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

struct gzFile_s;

namespace lczero {

// A file's contents, inflated if it is gzipped. A fault looks like the end, so check `status`.
class InflatingBuffer : public std::streambuf {
 public:
  struct StandardInput {};

  explicit InflatingBuffer(StandardInput tag);
  // An offset is that of a gzipped member of an archive.
  explicit InflatingBuffer(const std::string& path, int64_t offset = 0);

  const absl::Status& status() const { return status_; }
  // How far it has read in the file. Negative for a pipe.
  int64_t offset() const;

 private:
  explicit InflatingBuffer(gzFile_s* file);

  int_type underflow() override;

  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::vector<char> chunk_;
  absl::Status status_;
};

// The same at once, up to the first `limit` bytes.
absl::StatusOr<std::string> ReadInflated(const std::string& path, size_t limit);

// Both take a whole gzip file's bytes. Gunzip is for trusted ones, and stops at a fault.
std::string Gzip(std::string_view bytes, int level = 6);
std::string Gunzip(std::string_view bytes);

}  // namespace lczero
