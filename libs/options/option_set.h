// Options that are declared once, and then serve as flags, UCI options, lines of a config file,
// help, and a run's record of its settings.
#pragma once

#include <functional>
#include <memory>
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

  bool is_switch() const { return uci_type == "check"; }
  bool changed() const { return get && get() != initial; }
  // Says that the option does not shape a run's results, and so may differ when the run resumes.
  void FreeOnResume() { free_on_resume = true; }

  Names names;
  std::string help;
  std::string uci_type;  // check, spin, combo, string or button.
  std::string uci_limits;
  std::string expects;  // What a value must be, in words.
  std::function<std::string()> get;
  std::function<bool(const std::string&)> set;  // False, changing nothing, for a bad value.
  std::vector<std::string> choices = {};
  std::string initial = {};  // The field's value when it was declared.
  bool ignored = false;
  bool free_on_resume = false;
};

// The fields must outlive the set.
class OptionSet {
 public:
  using Names = Option::Names;

  Option& Add(Names names, bool& field, std::string help);
  Option& Add(Names names, int& field, int min, int max, std::string help);
  Option& Add(Names names, int64_t& field, int64_t min, int64_t max, std::string help);
  Option& Add(Names names, float& field, float min, float max, std::string help);
  Option& Add(Names names, std::string& field, std::string help);
  // Each use of the flag adds a value.
  Option& AddRepeated(Names names, std::vector<std::string>& field, std::string help);
  // Takes the text that `is_valid` accepts, which `expects` puts in words.
  Option& AddChecked(Names names, std::string& field,
                     std::function<bool(const std::string&)> is_valid, std::string expects,
                     std::string help);
  Option& Add(Names names, std::string& field, std::vector<std::string> choices, std::string help);
  // The choices are in the order of the enumerators.
  template <typename Enum>
  Option& AddEnum(Names names, Enum& field, std::vector<std::string> choices, std::string help) {
    return AddChoice(
        std::move(names), std::move(choices), [&field] { return static_cast<size_t>(field); },
        [&field](size_t index) { field = static_cast<Enum>(index); }, std::move(help));
  }
  void AddButton(std::string uci_name, std::string help, std::function<void()> press);
  // One that is checked and remembered, but has no effect. Setting it leaves a notice.
  template <typename T>
  void AddIgnored(Names names, T value, auto... limits) {
    const auto field = std::make_shared<T>(std::move(value));
    Ignore(Add(std::move(names), *field, limits..., "Has no effect."), field);
  }

  // Takes lc0's forms: --name=value, --name and --no-name for a switch, and -n value. Long names
  // may be in any case. Without `operands`, every argument must be a flag.
  absl::Status ParseFlags(std::span<const std::string> arguments,
                          std::vector<std::string>* operands = nullptr) const;
  // The name may be in any case.
  absl::Status SetUciOption(const std::string& name, const std::string& value) const;

  std::vector<std::string> TakeNotices() const { return std::exchange(*notices_, {}); }

  // With the values now in force as the defaults.
  std::vector<std::string> UciDeclarations() const;
  const std::vector<Option>& all() const { return options_; }
  // Whether the flag, such as "--nodes", has left its default.
  bool Changed(const std::string& flag) const { return FindFlag(flag)->changed(); }

 private:
  Option& AddChoice(Names names, std::vector<std::string> choices, std::function<size_t()> get,
                    std::function<void(size_t)> set, std::string help);
  Option& Keep(Option option);
  void Ignore(Option& option, std::shared_ptr<void> field);
  absl::Status UnknownFlag(const std::string& flag) const;
  const Option* FindFlag(const std::string& flag) const;

  std::vector<Option> options_;
  std::shared_ptr<std::vector<std::string>> notices_ = std::make_shared<std::vector<std::string>>();
};

}  // namespace salvo
