// CLI11 separates options from operands here, and appears nowhere else.
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <set>

#include "cli/common/command.h"
#include "libstore/base/error.h"
#include "libstore/base/names.h"

namespace stele {
namespace {

using Parameter = Command::Parameter;
using Count = Command::Count;

struct Argument {
  enum class Kind { kOption, kUnknownOption, kOperand };
  Kind kind;
  std::string text;  // A known option's value, or else the whole argument.
  const Parameter* option = nullptr;
};

bool Contains(const std::vector<std::string>& names, const std::string& name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

std::string LongName(const Parameter& option) {
  return option.names.substr(option.names.find(',') + 1);
}

// "-" and negative numbers are operands.
bool LooksLikeOption(const std::string& text) {
  return text.size() > 1 && text[0] == '-' && (text[1] < '0' || text[1] > '9');
}

// CLI11 takes its arguments in reverse, and would give "--null=" the next one as its value.
std::vector<std::string> ForCli11(std::span<const std::string> arguments,
                                  const std::vector<const Parameter*>& options) {
  std::vector<std::string> prepared;
  bool options_ended = false;
  for (const std::string& argument : arguments) {
    options_ended |= argument == "--";
    prepared.push_back(argument);
    for (const Parameter* option : options) {
      if (!options_ended && !option->value_name.empty() && argument == LongName(*option) + "=") {
        prepared.back().pop_back();
        prepared.emplace_back();
      }
    }
  }
  std::reverse(prepared.begin(), prepared.end());
  return prepared;
}

// The arguments in their order, each option joined to its value.
std::vector<Argument> Classify(std::span<const std::string> arguments,
                               const std::vector<const Parameter*>& options,
                               ParsedArguments& parsed) {
  CLI::App app;
  app.allow_extras();
  app.set_help_flag();
  app.add_flag("-h,--help", parsed.help);
  app.add_flag("--version", parsed.version);
  std::vector<std::pair<size_t, Argument>> known;  // With the count of other arguments before each.
  for (const Parameter* option : options) {
    const auto record = [&, option](const std::string& value) {
      known.push_back({app.remaining_size(), {Argument::Kind::kOption, value, option}});
    };
    CLI::Option* added =
        option->value_name.empty()
            ? app.add_flag_callback(option->names, [record] { record(""); })
                  ->disable_flag_override()
            : app.add_option(option->names, [record](const CLI::results_t& values) {
                record(values.back());
                return true;
              });
    added->type_name(option->value_name)->trigger_on_parse();
  }
  try {
    app.parse(ForCli11(arguments, options));
  } catch (const CLI::ParseError& error) {
    Fail(ErrorCode::kUsage, "{}", error.what());
  }

  std::vector<Argument> classified;
  auto next_known = known.begin();
  size_t others = 0;
  bool options_ended = false;
  for (const std::string& text : app.remaining()) {
    if (!options_ended && text == "--") {
      options_ended = true;
      continue;
    }
    for (; next_known != known.end() && next_known->first <= others; ++next_known) {
      classified.push_back(next_known->second);
    }
    const bool is_option = !options_ended && LooksLikeOption(text);
    classified.push_back(
        {is_option ? Argument::Kind::kUnknownOption : Argument::Kind::kOperand, text});
    ++others;
  }
  for (; next_known != known.end(); ++next_known) classified.push_back(next_known->second);
  return classified;
}

std::vector<Argument>::iterator FirstOperand(std::vector<Argument>& arguments) {
  return std::find_if(arguments.begin(), arguments.end(), [](const Argument& argument) {
    return argument.kind == Argument::Kind::kOperand;
  });
}

[[noreturn]] void FailUnknownOption(const std::string& text, const Command& tool,
                                    const Command& command,
                                    const std::vector<const Parameter*>& options) {
  const std::string name = text.substr(0, text.find('='));
  if (Contains(tool.refused(), name) || Contains(command.refused(), name)) {
    Fail(ErrorCode::kUnsupported, "option {} is not supported", name);
  }
  std::vector<std::string> names{"--help", "--version"};
  for (const Parameter* option : options) names.push_back(LongName(*option));
  Fail(ErrorCode::kUsage, "unknown option {}{}", QuoteForMessage(name), DidYouMean(name, names));
}

[[noreturn]] void FailUnknownSubcommand(const std::string& name, const Command& tool) {
  if (Contains(tool.refused(), name)) {
    Fail(ErrorCode::kUnsupported, "command '{}' is not supported", name);
  }
  std::vector<std::string> names;
  for (const Command& subcommand : tool.subcommands()) names.push_back(subcommand.name());
  Fail(ErrorCode::kUsage, "unknown command {}{}", QuoteForMessage(name), DidYouMean(name, names));
}

void Set(const Parameter& parameter, const std::string& value) {
  try {
    parameter.set(value);
  } catch (const Error& error) {
    Fail(error.code() == ErrorCode::kUnsupported ? error.code() : ErrorCode::kUsage, "{}: {}",
         parameter.names.empty() ? parameter.value_name : LongName(parameter), error.what());
  }
}

void Apply(const std::vector<Argument>& arguments, const Command& command) {
  std::set<const Parameter*> given;
  auto operand = command.operands().begin();
  for (const Argument& argument : arguments) {
    const Parameter* parameter = argument.option;
    if (parameter == nullptr) {
      if (operand == command.operands().end()) {
        Fail(ErrorCode::kUsage, "unexpected argument {}", QuoteForMessage(argument.text));
      }
      parameter = &*operand;
      if (operand->count == Count::kOne || operand->count == Count::kOptional) ++operand;
    }
    const bool repeats = parameter->count == Count::kAny || parameter->count == Count::kOneOrMore;
    if (!given.insert(parameter).second && !repeats) {
      Fail(ErrorCode::kUsage, "option {} is given twice", LongName(*parameter));
    }
    Set(*parameter, argument.text);
  }
  for (const Parameter& expected : command.operands()) {
    const bool required = expected.count == Count::kOne || expected.count == Count::kOneOrMore;
    if (required && !given.contains(&expected)) {
      Fail(ErrorCode::kUsage, "{} is missing", expected.value_name);
    }
  }
}

}  // namespace

ParsedArguments ParseArguments(const Command& tool, std::span<const std::string> arguments) {
  ParsedArguments parsed;
  std::vector<const Parameter*> options;
  for (const Parameter& option : tool.options()) options.push_back(&option);
  std::vector<Argument> classified = Classify(arguments, options, parsed);

  if (const auto name = FirstOperand(classified);
      name != classified.end() && !tool.subcommands().empty()) {
    for (const Command& subcommand : tool.subcommands()) {
      if (subcommand.name() == name->text) parsed.subcommand = &subcommand;
    }
    if (parsed.subcommand == nullptr) {
      // The word may be the value of a mistyped option.
      for (auto before = classified.begin(); before != name; ++before) {
        if (before->option == nullptr) FailUnknownOption(before->text, tool, tool, options);
      }
      FailUnknownSubcommand(name->text, tool);
    }
    for (const Parameter& option : parsed.subcommand->options()) options.push_back(&option);
    classified = Classify(arguments, options, parsed);
    const auto again = FirstOperand(classified);
    if (again == classified.end() || again->text != parsed.subcommand->name()) {
      Fail(ErrorCode::kUsage, "put the command before its own options");
    }
    classified.erase(again);
  }
  if (parsed.help || parsed.version) return parsed;

  const Command& command = parsed.subcommand != nullptr ? *parsed.subcommand : tool;
  for (const Argument& argument : classified) {
    if (argument.kind == Argument::Kind::kUnknownOption) {
      FailUnknownOption(argument.text, tool, command, options);
    }
  }
  if (!command.subcommands().empty()) Fail(ErrorCode::kUsage, "COMMAND is missing");
  Apply(classified, command);
  return parsed;
}

}  // namespace stele
