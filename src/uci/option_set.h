#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace salvo {

// A setting, declared once and bound to a field. It is both a flag and a UCI option.
struct Option {
  struct Names {
    std::string flag;      // Without the dashes. Empty if it is not a flag.
    std::string uci_name;  // Empty if it is not a UCI option.
    char short_flag = 0;
  };

  Names names;
  std::string help;
  std::string uci_type;  // check, spin, combo, string or button.
  std::string uci_limits;
  std::string expects;  // What a value must be, in words.
  std::function<std::string()> get;
  std::function<bool(const std::string&)> set;  // False, changing nothing, for a bad value.
};

// The fields must outlive the set.
class OptionSet {
 public:
  using Names = Option::Names;

  void Add(Names names, bool& field, std::string help);
  void Add(Names names, int& field, int min, int max, std::string help);
  void Add(Names names, int64_t& field, int64_t min, int64_t max, std::string help);
  void Add(Names names, float& field, float min, float max, std::string help);
  void Add(Names names, std::string& field, std::string help);
  // Takes the text that `is_valid` accepts, which `expects` puts in words.
  void AddChecked(Names names, std::string& field, std::function<bool(const std::string&)> is_valid,
                  std::string expects, std::string help);
  void Add(Names names, std::string& field, std::vector<std::string> choices, std::string help);
  // The choices are in the order of the enumerators.
  template <typename Enum>
  void AddEnum(Names names, Enum& field, std::vector<std::string> choices, std::string help) {
    AddChoice(
        std::move(names), std::move(choices), [&field] { return static_cast<size_t>(field); },
        [&field](size_t index) { field = static_cast<Enum>(index); }, std::move(help));
  }
  void AddButton(std::string uci_name, std::function<void()> press);

  // Takes lc0's forms: --name=value, --name and --no-name for a switch, and -n value.
  absl::Status ParseFlags(std::span<const std::string> arguments) const;
  // The name may be in any case.
  absl::Status SetUciOption(const std::string& name, const std::string& value) const;

  // Both give the values now in force as the defaults.
  std::vector<std::string> UciDeclarations() const;
  std::string FlagHelp() const;

 private:
  void AddChoice(Names names, std::vector<std::string> choices, std::function<size_t()> get,
                 std::function<void(size_t)> set, std::string help);
  const Option* FindFlag(const std::string& flag) const;

  std::vector<Option> options_;
};

}  // namespace salvo
