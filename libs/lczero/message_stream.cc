#include "lczero/message_stream.h"

#include <algorithm>
#include <array>
#include <utility>

namespace lczero {

bool MessageStream::Next() {
  for (std::array<char, 4096> skipped; unread_ > 0;) {
    const uint64_t count = std::min<uint64_t>(unread_, skipped.size());
    Read(skipped.data(), count);
    unread_ -= count;
  }
  if (position_ == length_) return false;
  if (length_ == kUnbounded && in_.sgetc() == std::streambuf::traits_type::eof()) return false;
  key_ = static_cast<uint32_t>(ReadVarint());
  if (key_ >> 3 == 0) throw protozero::invalid_tag_exception();
  value_ = 0;
  switch (static_cast<protozero::pbf_wire_type>(key_ & 7)) {
    case protozero::pbf_wire_type::varint:
      value_ = ReadVarint();
      return true;
    case protozero::pbf_wire_type::fixed32:
      Read(&value_, 4);
      return true;
    case protozero::pbf_wire_type::fixed64:
      Read(&value_, 8);
      return true;
    case protozero::pbf_wire_type::length_delimited:
      unread_ = ReadVarint();
      if (unread_ > length_ - position_) throw protozero::end_of_buffer_exception();
      return true;
    default:
      throw protozero::unknown_pbf_wire_type_exception();
  }
}

MessageStream MessageStream::Enter() {
  MessageStream inner(in_);
  inner.length_ = std::exchange(unread_, 0);
  position_ += inner.length_;
  return inner;
}

protozero::data_view MessageStream::Load(std::string& buffer) {
  const uint64_t bytes = std::exchange(unread_, 0);
  // A damaged size must not take more memory than a few times what the file really holds.
  constexpr uint64_t kFirstPiece = 16 << 20;
  for (uint64_t done = 0, end = 0; done < bytes; done = end) {
    end = std::min(bytes, std::max(4 * done, kFirstPiece));
    if (buffer.size() < end) buffer.resize(end);
    Read(&buffer[done], end - done);
  }
  return {buffer.data(), bytes};
}

uint64_t MessageStream::ReadVarint() {
  std::array<char, protozero::max_varint_length> bytes{};
  for (char& byte : bytes) {
    Read(&byte, 1);
    if ((byte & 0x80) == 0) break;
  }
  const char* start = bytes.data();
  return protozero::decode_varint(&start, start + bytes.size());
}

void MessageStream::Read(void* to, uint64_t bytes) {
  const auto count = static_cast<std::streamsize>(bytes);
  if (bytes > length_ - position_ || in_.sgetn(static_cast<char*>(to), count) != count) {
    throw protozero::end_of_buffer_exception();
  }
  position_ += bytes;
}

}  // namespace lczero
