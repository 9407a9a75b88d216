// Walks a protocol-buffer message that is too large to hold, so that a field's declared size can be
// judged before any of it is inflated.
#pragma once

#include <cstdint>
#include <protozero/pbf_reader.hpp>
#include <streambuf>
#include <string>

namespace lczero {

// Like protozero, it throws if the data is malformed.
class MessageStream {
 public:
  // A message that runs to the end of the input.
  explicit MessageStream(std::streambuf& in) : in_(in) {}

  // Moves to the next field, past whatever is unread of this one.
  bool Next();

  // As protozero::tag_and_type gives it.
  uint32_t key() const { return key_; }
  // Of an integer or fixed-size field.
  uint64_t value() const { return value_; }
  // Of a length-delimited field, and 0 for others.
  uint64_t size() const { return unread_; }
  // Where the field ends within the message.
  uint64_t end() const { return position_ + unread_; }

  // Either of these takes a length-delimited field. A stream must be read to its end.
  MessageStream Enter();
  protozero::data_view Load(std::string& buffer);

 private:
  static constexpr uint64_t kUnbounded = UINT64_MAX / 2;

  uint64_t ReadVarint();
  void Read(void* to, uint64_t bytes);

  std::streambuf& in_;
  uint64_t length_ = kUnbounded;
  uint64_t position_ = 0;
  uint32_t key_ = 0;
  uint64_t value_ = 0;
  uint64_t unread_ = 0;
};

}  // namespace lczero
