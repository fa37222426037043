#include "cli/common/command.h"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>
#include <utility>

namespace stele {
namespace {

std::string OperandSynopsis(const Command& command) {
  std::string text;
  for (const Command::Parameter& operand : command.operands()) {
    const bool optional =
        operand.count == Command::Count::kOptional || operand.count == Command::Count::kAny;
    const bool repeats =
        operand.count == Command::Count::kAny || operand.count == Command::Count::kOneOrMore;
    text += optional ? " [" + operand.value_name + "]" : " " + operand.value_name;
    if (repeats) text += "...";
  }
  return text;
}

using HelpRows = std::vector<std::pair<std::string, std::string>>;

void AddOptionRows(const Command& command, HelpRows& rows) {
  for (const Command::Parameter& option : command.options()) {
    std::string label = option.names;
    if (const size_t comma = label.find(','); comma != std::string::npos) {
      label.insert(comma + 1, 1, ' ');
    }
    if (!option.value_name.empty()) label += " " + option.value_name;
    rows.emplace_back(label, option.help);
  }
}

std::string Section(std::string_view title, const HelpRows& rows) {
  if (rows.empty()) return "";
  size_t width = 0;
  for (const auto& [label, help] : rows) width = std::max(width, label.size());
  std::string text = fmt::format("\n{}:\n", title);
  for (const auto& [label, help] : rows) text += fmt::format("  {:{}}  {}\n", label, width, help);
  return text;
}

}  // namespace

Command::Command(std::string name, std::string summary, std::string examples)
    : name_(std::move(name)), summary_(std::move(summary)), examples_(std::move(examples)) {}

void Command::AddFlag(std::string names, bool& target, std::string help) {
  AddFlag(
      std::move(names), [&target] { target = true; }, std::move(help));
}

void Command::AddFlag(std::string names, std::function<void()> set, std::string help) {
  AddOption(
      std::move(names), "", [set = std::move(set)](const std::string&) { set(); }, std::move(help),
      Count::kAny);
}

void Command::AddOption(std::string names, std::string value_name, std::string& target,
                        std::string help) {
  AddOption(
      std::move(names), std::move(value_name),
      [&target](const std::string& value) { target = value; }, std::move(help));
}

void Command::AddOption(std::string names, std::string value_name,
                        std::optional<std::string>& target, std::string help) {
  AddOption(
      std::move(names), std::move(value_name),
      [&target](const std::string& value) { target = value; }, std::move(help));
}

void Command::AddOption(std::string names, std::string value_name, Setter set, std::string help,
                        Count count) {
  options_.push_back(
      {std::move(names), std::move(value_name), std::move(help), count, std::move(set)});
}

void Command::AddOperand(std::string name, std::string& target, Count count) {
  AddOperand(
      std::move(name), [&target](const std::string& value) { target = value; }, count);
}

void Command::AddOperand(std::string name, std::vector<std::string>& target, Count count) {
  AddOperand(
      std::move(name), [&target](const std::string& value) { target.push_back(value); }, count);
}

void Command::AddOperand(std::string name, Setter set, Count count) {
  operands_.push_back({"", std::move(name), "", count, std::move(set)});
}

Command& Command::AddSubcommand(std::string name, std::string summary, std::string examples) {
  return subcommands_.emplace_back(std::move(name), std::move(summary), std::move(examples));
}

void Command::Refuse(const std::vector<std::string>& names) {
  refused_.insert(refused_.end(), names.begin(), names.end());
}

std::string HelpText(const Command& tool, const Command* subcommand) {
  const Command& command = subcommand != nullptr ? *subcommand : tool;
  const std::string name = subcommand != nullptr ? tool.name() + " " + command.name() : tool.name();
  HelpRows commands;
  for (const Command& listed : command.subcommands()) {
    commands.emplace_back(listed.name() + OperandSynopsis(listed), listed.summary());
  }
  HelpRows options;
  if (subcommand != nullptr) AddOptionRows(*subcommand, options);
  AddOptionRows(tool, options);
  options.emplace_back("-h, --help", "show this help");
  options.emplace_back("--version", "show the version");

  std::string text = fmt::format("{}: {}\n\nUsage: {} [OPTION]...{}\n", name, command.summary(),
                                 name, commands.empty() ? OperandSynopsis(command) : " COMMAND");
  text += Section("Commands", commands) + Section("Options", options);
  if (!command.examples().empty()) text += "\nExamples:\n" + command.examples();
  return text + fmt::format("\nThe manual: {}(1), stele(7).\n", tool.name());
}

}  // namespace stele
