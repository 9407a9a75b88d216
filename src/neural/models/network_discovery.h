// Finds a network when the user names none.
#pragma once

#include <string>

namespace salvo {

// In place of a path, asks for discovery.
inline constexpr const char* kDiscoverNetwork = "<autodiscover>";

// Likewise names the network within the program.
inline constexpr const char* kBuiltInNetwork = "<built in>";

// The newest network in the first of lc0's usual folders that has one, or else the built-in one.
std::string DiscoverNetwork();

// Gzipped. The build generates its definition.
std::string_view BuiltInNetworkBytes();

}  // namespace salvo
