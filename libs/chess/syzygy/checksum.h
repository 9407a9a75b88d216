// The checksum in the last 16 bytes of a Syzygy table. The generator hashes each 16 MiB of the rest
// with CityHashCrc256, and then those hashes with CityHashCrc128. Both are from CityHash 1.0.3; the
// later versions, which libraries have, give other results.
#pragma once

#include <array>
#include <cstdint>
#include <istream>
#include <optional>
#include <stop_token>

namespace chess::syzygy {

using Checksum = std::array<uint64_t, 2>;

// Of the next `size` bytes. Nothing if they cannot be read, or after a stop.
std::optional<Checksum> ChecksumOf(std::istream& in, uint64_t size,
                                   const std::stop_token& stop = {}, size_t chunk_bytes = 16 << 20);

}  // namespace chess::syzygy
