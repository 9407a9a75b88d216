#include "training/tensorboard.h"

#include <bit>
#include <protozero/pbf_writer.hpp>

namespace salvo {
namespace {

// TensorFlow's disguise of CRC-32C.
uint32_t MaskedChecksum(const std::string& bytes) {
  uint32_t crc = ~0U;
  for (const unsigned char byte : bytes) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1 ? 0x82f63b78 : 0);
  }
  return std::rotr(~crc, 15) + 0xa282ead8;
}

std::string BytesOf(auto number) {
  return {reinterpret_cast<const char*>(&number), sizeof(number)};
}

std::string Framed(const std::string& event) {
  const std::string length = BytesOf(uint64_t{event.size()});
  return length + BytesOf(MaskedChecksum(length)) + event + BytesOf(MaskedChecksum(event));
}

// The fields are those of tensorflow.Event and tensorflow.Summary.
std::string EventOf(const Measurement& measurement) {
  std::string bytes;
  protozero::pbf_writer event(bytes);
  event.add_double(1, measurement.time);
  event.add_int64(2, measurement.step);
  if (measurement.values.empty()) {
    event.add_string(3, "brain.Event:2");
  } else {
    protozero::pbf_writer summary(event, 5);
    for (const auto& [name, number] : measurement.values) {
      protozero::pbf_writer value(summary, 1);
      value.add_string(1, name);
      value.add_float(2, static_cast<float>(number));
    }
  }
  return bytes;
}

}  // namespace

std::string ToEventFile(std::span<const Measurement> measurements) {
  std::string bytes = Framed(EventOf({0, measurements.empty() ? 0 : measurements[0].time, {}}));
  for (const Measurement& measurement : measurements) bytes += Framed(EventOf(measurement));
  return bytes;
}

}  // namespace salvo
