// Unpacks a stream through libarchive, without ever seeking, so that it may come from a pipe.
#pragma once

#include <memory>
#include <optional>
#include <streambuf>
#include <string>
#include <vector>

#include "absl/status/status.h"

struct archive;

namespace games {

// Takes zip and tar, compressed with gzip, zstd, bzip2 or xz or not. Any other stream counts as an
// archive with one member. As a streambuf it gives the bytes of the current member. A fault looks
// like the end, so check `status`.
class ArchiveReader : public std::streambuf {
 public:
  explicit ArchiveReader(std::streambuf& source);

  // Moves on to the next file, and returns its name, which may be empty. Nothing at the end.
  std::optional<std::string> NextMember();
  // Whether the stream is no archive, but only its one member.
  bool is_single_file() const;
  // The first fault since NextMember was called.
  const absl::Status& status() const { return status_; }

 private:
  int_type underflow() override;
  void Fail();

  std::streambuf& source_;
  std::vector<char> packed_;
  std::vector<char> unpacked_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
  bool opened_ = false;
  absl::Status status_;
};

}  // namespace games
