// GoogleTest's own regular expressions have no classes or alternatives on Windows.
#pragma once

#include <gmock/gmock.h>

#include <regex>

MATCHER_P(HasPattern, pattern, "") {
  return std::regex_search(std::string(arg), std::regex(pattern));
}
MATCHER_P(FitsPattern, pattern, "") {
  return std::regex_match(std::string(arg), std::regex(pattern));
}
