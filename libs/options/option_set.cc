#include "options/option_set.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "base/suggestion.h"

namespace salvo {
namespace {

// UCI's way to write an empty string.
constexpr const char* kEmpty = "<empty>";

template <typename Integer>
Option IntegerOption(Option::Names names, Integer& field, Integer min, Integer max,
                     std::string help) {
  return {std::move(names),
          std::move(help),
          "spin",
          absl::StrCat(" min ", min, " max ", max),
          absl::StrCat("a whole number from ", min, " to ", max),
          [&field] { return absl::StrCat(field); },
          [&field, min, max](const std::string& text) {
            Integer value = 0;
            if (!absl::SimpleAtoi(text, &value) || value < min || value > max) return false;
            field = value;
            return true;
          }};
}

absl::Status Set(const Option& option, const std::string& name, const std::string& value) {
  if (option.set(value)) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(name, " must be ", option.expects, ", not '",
                                                 value, "'", DidYouMean(value, option.choices)));
}

}  // namespace

Option& OptionSet::Add(Names names, bool& field, std::string help) {
  return Keep({std::move(names), std::move(help), "check", "", "true or false",
               [&field] { return field ? "true" : "false"; },
               [&field](const std::string& text) { return absl::SimpleAtob(text, &field); }});
}

Option& OptionSet::Add(Names names, int& field, int min, int max, std::string help) {
  return Keep(IntegerOption(std::move(names), field, min, max, std::move(help)));
}

Option& OptionSet::Add(Names names, int64_t& field, int64_t min, int64_t max, std::string help) {
  return Keep(IntegerOption(std::move(names), field, min, max, std::move(help)));
}

Option& OptionSet::Add(Names names, float& field, float min, float max, std::string help) {
  return Keep({std::move(names), std::move(help), "string", "",
               absl::StrCat("a number from ", min, " to ", max),
               [&field] { return absl::StrCat(field); },
               [&field, min, max](const std::string& text) {
                 float value = 0;
                 const bool valid = absl::SimpleAtof(text, &value) && value >= min && value <= max;
                 if (valid) field = value;
                 return valid;
               }});
}

Option& OptionSet::Add(Names names, std::string& field, std::string help) {
  return AddChecked(
      std::move(names), field, [](const std::string& /*text*/) { return true; }, "",
      std::move(help));
}

Option& OptionSet::AddRepeated(Names names, std::vector<std::string>& field, std::string help) {
  return Keep({std::move(names), std::move(help), "string", "", "",
               [&field] { return absl::StrJoin(field, " "); },
               [&field](const std::string& text) {
                 field.push_back(text);
                 return true;
               }});
}

Option& OptionSet::AddChecked(Names names, std::string& field,
                              std::function<bool(const std::string&)> is_valid, std::string expects,
                              std::string help) {
  return Keep({std::move(names), std::move(help), "string", "", std::move(expects),
               [&field] { return field; },
               [&field, is_valid = std::move(is_valid)](const std::string& text) {
                 const std::string value = text == kEmpty ? "" : text;
                 if (!is_valid(value)) return false;
                 field = value;
                 return true;
               }});
}

Option& OptionSet::Add(Names names, std::string& field, std::vector<std::string> choices,
                       std::string help) {
  return AddChoice(
      std::move(names), choices,
      [&field, choices] { return std::ranges::find(choices, field) - choices.begin(); },
      [&field, choices](size_t index) { field = choices[index]; }, std::move(help));
}

void OptionSet::AddButton(std::string uci_name, std::string help, std::function<void()> press) {
  Keep({{"", std::move(uci_name)},
        std::move(help),
        "button",
        "",
        "",
        nullptr,
        [press = std::move(press)](const std::string& /*value*/) {
          press();
          return true;
        }});
}

Option& OptionSet::AddChoice(Names names, std::vector<std::string> choices,
                             std::function<size_t()> get, std::function<void(size_t)> set,
                             std::string help) {
  return Keep({std::move(names), std::move(help), "combo",
               " var " + absl::StrJoin(choices, " var "), "one of " + absl::StrJoin(choices, ", "),
               [choices, get = std::move(get)] { return choices[get()]; },
               [choices, set = std::move(set)](const std::string& text) {
                 const auto found = std::ranges::find_if(choices, [&](const auto& choice) {
                   return absl::EqualsIgnoreCase(choice, text);
                 });
                 if (found != choices.end()) set(found - choices.begin());
                 return found != choices.end();
               },
               choices});
}

Option& OptionSet::Keep(Option option) {
  if (option.get) option.initial = option.get();
  return options_.emplace_back(std::move(option));
}

void OptionSet::Ignore(Option& option, std::shared_ptr<void> field) {
  const std::string name =
      option.names.uci_name.empty() ? "--" + option.names.flag : option.names.uci_name;
  option.ignored = option.free_on_resume = true;
  option.set = [field = std::move(field), set = option.set, notices = notices_,
                name](const std::string& text) {
    if (!set(text)) return false;
    notices->push_back(name + " has no effect in Salvo");
    return true;
  };
}

absl::Status OptionSet::ParseFlags(std::span<const std::string> arguments,
                                   std::vector<std::string>* operands) const {
  for (size_t i = 0; i < arguments.size(); ++i) {
    const size_t equals = arguments[i].find('=');
    const std::string flag = arguments[i].substr(0, equals);
    const Option* option = FindFlag(flag);
    if (option && equals != std::string::npos) {
      RETURN_IF_ERROR(Set(*option, flag, arguments[i].substr(equals + 1)));
    } else if (option && option->is_switch()) {
      option->set("true");
    } else if (option) {
      if (++i == arguments.size()) return absl::InvalidArgumentError(flag + " needs a value");
      RETURN_IF_ERROR(Set(*option, flag, arguments[i]));
    } else if (option =
                   flag.starts_with("--no-") ? FindFlag("--" + arguments[i].substr(5)) : nullptr;
               option && option->is_switch()) {
      option->set("false");
    } else if (operands && (arguments[i] == "-" || !flag.starts_with('-'))) {
      operands->push_back(arguments[i]);
    } else {
      return UnknownFlag(flag);
    }
  }
  return absl::OkStatus();
}

absl::Status OptionSet::SetUciOption(const std::string& name, const std::string& value) const {
  std::vector<std::string> names;
  for (const Option& option : options_) {
    const std::string& known = names.emplace_back(option.names.uci_name);
    if (!known.empty() && absl::EqualsIgnoreCase(known, name)) return Set(option, known, value);
  }
  return absl::NotFoundError(absl::StrCat("unknown option '", name, "'", DidYouMean(name, names)));
}

std::vector<std::string> OptionSet::UciDeclarations() const {
  std::vector<std::string> lines;
  for (const Option& option : options_) {
    if (option.names.uci_name.empty()) continue;
    std::string line =
        absl::StrCat("option name ", option.names.uci_name, " type ", option.uci_type);
    if (option.get) {
      const std::string value = option.get();
      absl::StrAppend(&line, " default ", value.empty() ? kEmpty : value, option.uci_limits);
    }
    lines.push_back(line);
  }
  return lines;
}

absl::Status OptionSet::UnknownFlag(const std::string& flag) const {
  std::vector<std::string> known;
  for (const Option& option : options_) {
    if (!option.names.flag.empty()) known.push_back("--" + option.names.flag);
  }
  const auto by_uci_name = std::ranges::find_if(options_, [&](const Option& option) {
    return !option.names.flag.empty() && absl::EqualsIgnoreCase("--" + option.names.uci_name, flag);
  });
  // lc0's training client looks for these words.
  return absl::InvalidArgumentError(
      "Unknown command line flag: " + flag.substr(0, 200) +
      DidYouMean(by_uci_name == options_.end() ? flag : by_uci_name->names.flag, known));
}

const Option* OptionSet::FindFlag(const std::string& flag) const {
  const auto found = std::ranges::find_if(options_, [&](const Option& option) {
    const Names& names = option.names;
    return (!names.flag.empty() && absl::EqualsIgnoreCase(flag, "--" + names.flag)) ||
           (names.short_flag && flag == std::string{'-', names.short_flag});
  });
  return found == options_.end() ? nullptr : &*found;
}

}  // namespace salvo
