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
  explicit InflatingBuffer(const std::string& path);

  const absl::Status& status() const { return status_; }

 private:
  int_type underflow() override;

  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::vector<char> chunk_;
  absl::Status status_;
};

// The same at once, up to the first `limit` bytes.
absl::StatusOr<std::string> ReadInflated(const std::string& path, size_t limit);

}  // namespace lczero
