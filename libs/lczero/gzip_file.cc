#include "lczero/gzip_file.h"

#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

namespace lczero {
namespace {

constexpr unsigned kInflateChunk = 1 << 18;

absl::Status SystemError() {
  return absl::UnavailableError(std::generic_category().message(errno));
}

}  // namespace

InflatingBuffer::InflatingBuffer(const std::string& path)
    : file_(gzopen(path.c_str(), "rb"), gzclose),
      status_(file_ ? absl::OkStatus() : SystemError()) {
  if (file_) gzbuffer(file_.get(), kInflateChunk / 2);
  chunk_.resize(kInflateChunk);
}

InflatingBuffer::int_type InflatingBuffer::underflow() {
  if (!status_.ok()) return traits_type::eof();
  if (const int count = gzread(file_.get(), chunk_.data(), kInflateChunk); count > 0) {
    setg(chunk_.data(), chunk_.data(), chunk_.data() + count);
    return traits_type::to_int_type(chunk_[0]);
  }
  int error = Z_OK;
  gzerror(file_.get(), &error);
  if (error == Z_ERRNO) {
    status_ = SystemError();
  } else if (error != Z_OK) {
    status_ = absl::DataLossError(error == Z_BUF_ERROR ? "the file is truncated"
                                                       : "the compressed data is corrupt");
  }
  return traits_type::eof();
}

absl::StatusOr<std::string> ReadInflated(const std::string& path, size_t limit) {
  InflatingBuffer file(path);
  std::string bytes;
  for (std::streamsize count = 1; count > 0 && bytes.size() < limit;) {
    const size_t size = bytes.size();
    bytes.resize(size + std::min<size_t>(kInflateChunk, limit - size));
    count = file.sgetn(&bytes[size], static_cast<std::streamsize>(bytes.size() - size));
    bytes.resize(size + count);
  }
  if (!file.status().ok()) return file.status();
  return bytes;
}

}  // namespace lczero
