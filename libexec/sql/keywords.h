#pragma once

#include <span>
#include <string>
#include <string_view>

// The words and phrases that the grammar sets apart. Letter case does not matter.
namespace stele {

// Such a word is a name only in backticks or after a dot.
bool IsReservedWord(std::string_view word);

// Whether the word is an alias when it follows an expression or a table without AS.
bool MayBeBareAlias(std::string_view word);

// The words that open a clause or continue an expression, which a typo turns into a bare alias.
std::span<const std::string> ClauseWords();

// SQL that other systems take and Stele refuses by name.
struct Refusal {
  std::string_view phrase;     // Tokens, with a space between them.
  std::string_view name{};     // Empty: the phrase.
  std::string_view instead{};  // What to do; optional.
};

// Phrases that begin a statement, and phrases that count wherever parsing stops at them. In each
// list the first match holds.
std::span<const Refusal> RefusedStatements();
std::span<const Refusal> RefusedClauses();

}  // namespace stele
