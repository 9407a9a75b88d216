// How a library tells the user something without knowing where it will be shown.
#pragma once

#include <functional>
#include <string>

namespace salvo {

// Takes one line for the user.
using Notifier = std::function<void(const std::string&)>;

// A Notifier for work whose notices someone else gives.
inline void IgnoreNotice(const std::string& /*text*/) {}

}  // namespace salvo
