#include "lczero/gzip_file.h"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>

namespace lczero {
namespace {

// Large enough that the calls cost nothing, and small enough to stay in the processor's cache.
constexpr unsigned kInflateChunk = 1 << 18;
// Adding 16 asks zlib for gzip's header instead of its own.
constexpr int kGzipWindow = 16 + MAX_WBITS;
// zlib counts bytes in 32 bits.
constexpr size_t kMaxOffered = 1 << 30;

#ifdef _WIN32
constexpr int kReadFlags = O_RDONLY | O_BINARY | O_NOINHERIT;
#else
constexpr int kReadFlags = O_RDONLY | O_CLOEXEC;
#endif

absl::Status SystemError() {
  return absl::UnavailableError(std::generic_category().message(errno));
}

gzFile OpenAt(const std::string& path, int64_t offset) {
  const int descriptor = open(path.c_str(), kReadFlags);
  if (descriptor < 0) {
    // Windows calls that a lack of permission.
    std::error_code ignored;
    if (errno == EACCES) errno = std::filesystem::is_directory(path, ignored) ? EISDIR : EACCES;
    return nullptr;
  }
  if (offset > 0) lseek(descriptor, offset, SEEK_SET);
  return gzdopen(descriptor, "rb");
}

// Runs the bytes through `step`, which is deflate or inflate.
std::string Pump(z_stream& stream, std::string_view bytes, int (*step)(z_streamp, int)) {
  std::string result;
  for (int status = Z_OK; status == Z_OK || (status == Z_BUF_ERROR && stream.avail_out == 0);) {
    const size_t offered = std::min<size_t>(bytes.size(), kMaxOffered);
    const size_t size = result.size();
    result.resize(size + kInflateChunk);
    stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
    stream.avail_in = offered;
    stream.next_out = reinterpret_cast<Bytef*>(&result[size]);
    stream.avail_out = kInflateChunk;
    status = step(&stream, offered == bytes.size() ? Z_FINISH : Z_NO_FLUSH);
    bytes.remove_prefix(offered - stream.avail_in);
    result.resize(result.size() - stream.avail_out);
  }
  return result;
}

}  // namespace

InflatingBuffer::InflatingBuffer(const std::string& path, int64_t offset)
    : InflatingBuffer(OpenAt(path, offset)) {}

InflatingBuffer::InflatingBuffer(StandardInput /*tag*/)
    : InflatingBuffer(gzdopen(dup(STDIN_FILENO), "rb")) {}

InflatingBuffer::InflatingBuffer(gzFile_s* file)
    : file_(file, gzclose), status_(file_ ? absl::OkStatus() : SystemError()) {
  if (file_) gzbuffer(file_.get(), kInflateChunk / 2);
  chunk_.resize(kInflateChunk);
}

int64_t InflatingBuffer::offset() const { return file_ ? gzoffset(file_.get()) : 0; }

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

std::string Gzip(std::string_view bytes, int level) {
  z_stream stream{};
  deflateInit2(&stream, level, Z_DEFLATED, kGzipWindow, /*memLevel=*/8, Z_DEFAULT_STRATEGY);
  std::string result = Pump(stream, bytes, deflate);
  deflateEnd(&stream);
  return result;
}

std::string Gunzip(std::string_view bytes) {
  z_stream stream{};
  inflateInit2(&stream, kGzipWindow);
  std::string result = Pump(stream, bytes, inflate);
  inflateEnd(&stream);
  return result;
}

}  // namespace lczero
