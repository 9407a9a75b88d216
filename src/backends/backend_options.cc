#include "backends/backend_options.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/status_macros.h"

namespace salvo {
namespace {

absl::Status BadValue(const std::string& key, const std::string& value, const std::string& wanted) {
  return absl::InvalidArgumentError(
      absl::StrCat("backend option ", key, " must be ", wanted, ", not '", value, "'"));
}

absl::Status Fault(const std::string& what) {
  return absl::InvalidArgumentError("the backend options " + what);
}

// A pair of brackets, or the whole text.
struct Group {
  std::string name;
  std::map<std::string, std::string> values;
  std::vector<Group> members;
};

class GroupParser {
 public:
  explicit GroupParser(absl::string_view text) : rest_(text) {}

  absl::Status Parse(Group& group, int depth) {
    if (depth > BackendOptions::kMaxDepth) return Fault("have groups nested over 8 deep");
    bool listing_gpus = false;  // In "gpus=0,1", the comma does not end the value.
    do {
      const std::string word = absl::AsciiStrToLower(Word("=,()"));
      if (Take('=')) {
        ASSIGN_OR_RETURN(group.values[word], Value());
        listing_gpus = word == "gpus";
      } else if (Take('(')) {
        RETURN_IF_ERROR(Parse(group.members.emplace_back(Group{word, {}, {}}), depth + 1));
      } else if (listing_gpus && !word.empty() && absl::ascii_isdigit(word[0])) {
        absl::StrAppend(&group.values["gpus"], ",", word);
      } else if (!word.empty()) {
        group.members.push_back({word, {}, {}});
      }
    } while (Take(','));
    if (depth > 0 ? Take(')') : rest_.empty()) return absl::OkStatus();
    if (rest_.empty() || rest_[0] == ')') return Fault("have unbalanced brackets");
    return Fault(absl::StrCat("have no comma before '", rest_, "'"));
  }

 private:
  bool Take(char sign) {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    return absl::ConsumePrefix(&rest_, {&sign, 1});
  }

  absl::string_view Until(absl::string_view ends) {
    const absl::string_view text = rest_.substr(0, rest_.find_first_of(ends));
    rest_.remove_prefix(text.size());
    return text;
  }
  std::string Word(absl::string_view ends) {
    return std::string(absl::StripAsciiWhitespace(Until(ends)));
  }

  absl::StatusOr<std::string> Value() {
    for (const char quote : {'"', '\''}) {
      if (!Take(quote)) continue;
      std::string text(Until({&quote, 1}));
      if (!Take(quote)) return Fault("have an unclosed quotation mark");
      return text;
    }
    return Word(",()");
  }

  absl::string_view rest_;
};

// Makes a backend of each innermost group, with the keys around it. Stops soon after the limit.
void CollectBackends(Group group, std::vector<BackendOptions>& backends) {
  if (group.members.empty() && group.values.contains("gpus")) {
    const std::string list = std::move(group.values.extract("gpus").mapped());
    for (const absl::string_view gpu : absl::StrSplit(list, ','))
      group.members.push_back({"", {{"gpu", std::string(gpu)}}, {}});
  }
  if (group.members.empty()) backends.emplace_back(group.name, group.values);
  for (Group& member : group.members) {
    if (backends.size() > BackendOptions::kMaxBackends) return;
    if (member.name.empty()) member.name = group.name;
    member.values.insert(group.values.begin(), group.values.end());
    CollectBackends(std::move(member), backends);
  }
}

}  // namespace

absl::StatusOr<std::vector<BackendOptions>> BackendOptions::Parse(const std::string& text) {
  if (text.size() > kMaxBytes) return Fault("are over 16 KiB long");
  Group all;
  RETURN_IF_ERROR(GroupParser(text).Parse(all, 0));
  std::vector<BackendOptions> backends;
  CollectBackends(std::move(all), backends);
  if (backends.size() > kMaxBackends) return Fault("name over 64 backends");
  return backends;
}

BackendOptions::BackendOptions(std::string group, std::map<std::string, std::string> values)
    : group_(std::move(group)), values_(std::move(values)) {
  for (const auto& [key, value] : values_) unused_.insert(key);
}

std::string BackendOptions::Text(const std::string& key, const std::string& fallback) {
  const std::string* text = Find(key);
  return text ? *text : fallback;
}

absl::StatusOr<int> BackendOptions::Integer(const std::string& key, int fallback, int min,
                                            int max) {
  const std::string* text = Find(key);
  if (!text) return fallback;
  if (int value = 0; absl::SimpleAtoi(*text, &value) && value >= min && value <= max) return value;
  return BadValue(key, *text, absl::StrCat("a whole number from ", min, " to ", max));
}

absl::StatusOr<double> BackendOptions::Number(const std::string& key, double fallback, double min,
                                              double max) {
  const std::string* text = Find(key);
  if (!text) return fallback;
  if (double value = 0; absl::SimpleAtod(*text, &value) && value >= min && value <= max) {
    return value;
  }
  return BadValue(key, *text, absl::StrCat("a number from ", min, " to ", max));
}

absl::StatusOr<bool> BackendOptions::Boolean(const std::string& key, bool fallback) {
  const std::string* text = Find(key);
  if (!text) return fallback;
  if (bool value = false; absl::SimpleAtob(*text, &value)) return value;
  return BadValue(key, *text, "true or false");
}

absl::StatusOr<std::string> BackendOptions::Choice(const std::string& key,
                                                   const std::vector<std::string>& choices) {
  const std::string* text = Find(key);
  if (!text) return choices.front();
  const std::string value = absl::AsciiStrToLower(*text);
  if (std::find(choices.begin(), choices.end(), value) != choices.end()) return value;
  return BadValue(key, *text, "one of " + absl::StrJoin(choices, ", "));
}

const std::string* BackendOptions::Find(const std::string& key) {
  asked_.push_back(key);
  unused_.erase(key);
  const auto found = values_.find(key);
  return found == values_.end() ? nullptr : &found->second;
}

}  // namespace salvo
