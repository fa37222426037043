#include "libexec/server/error_numbers.h"

#include <algorithm>
#include <new>

namespace stele {
namespace {

// One code covers several of MySQL's numbers, which the first words of a message tell apart.
struct NumberRule {
  ErrorCode code;
  std::string_view start;
  ErrorNumber number;
};

using enum ErrorCode;

// The first that fits counts.
constexpr NumberRule kNumberRules[] = {
    {kSyntax, "the query is empty", {1065, "42000"}},
    {kSyntax, "", {1064, "42000"}},
    {kInvalid, "access denied: the password", {1045, "28000"}},
    {kInvalid, "access denied: only", {1227, "42000"}},
    {kInvalid, "access denied", {1044, "42000"}},
    {kInvalid, "the transaction is read-only", {1792, "25006"}},
    {kInvalid, "the transaction was aborted", {1402, "XA100"}},
    {kUnsupported, "", {1235, "42000"}},
    {kNotFound, "database ", {1049, "42000"}},
    {kNotFound, "table ", {1146, "42S02"}},
    {kNotFound, "unknown table ", {1146, "42S02"}},
    {kNotFound, "view ", {1146, "42S02"}},
    {kNotFound, "materialized view ", {1146, "42S02"}},
    {kNotFound, "stream ", {1146, "42S02"}},
    {kNotFound, "unknown column ", {1054, "42S22"}},
    {kNotFound, "the table has no column ", {1054, "42S22"}},
    {kNotFound, "unknown function ", {1305, "42000"}},
    {kNotFound, "unknown setting ", {1193, "HY000"}},
    {kNotFound, "unknown variable ", {1193, "HY000"}},
    {kNotFound, "user ", {1396, "HY000"}},
    {kNotFound, "connection ", {1094, "HY000"}},
    {kNotFound, "prepared statement ", {1243, "HY000"}},
    {kAlreadyExists, "database ", {1007, "HY000"}},
    {kAlreadyExists, "table ", {1050, "42S01"}},
    {kAlreadyExists, "view ", {1050, "42S01"}},
    {kAlreadyExists, "user ", {1396, "HY000"}},
    {kBadInput, "malformed packet", {1835, "HY000"}},
    {kBadInput, "", {1366, "22007"}},
    {kOverflow, "", {1690, "22003"}},
    {kLimitExceeded, "too many connections", {1040, "08004"}},
    {kLimitExceeded, "a packet ", {1153, "08S01"}},
    {kLimitExceeded, "a connection holds ", {1461, "42000"}},
    {kOutOfMemory, "", {1037, "HY001"}},
    {kUsage, "unknown command", {1047, "08S01"}},
    {kLockTimeout, "", {1205, "HY000"}},
    {kConflict, "", {1213, "40001"}},
    {kUnknownOutcome, "", {1180, "HY000"}},
    {kCancelled, "the statement ran past", {3024, "HY000"}},
    {kCancelled, "the server is shutting down", {1053, "08S01"}},
    {kCancelled, "", {1317, "70100"}},
};

// Without "query:1:8: ", or "in view 'v':1:8: " after that.
std::string_view WithoutPlace(std::string_view message) {
  while (message.starts_with(kClientSource) || message.starts_with("in view ")) {
    const size_t end = message.find(": ");
    if (end == std::string_view::npos) break;
    message.remove_prefix(end + 2);
  }
  return message;
}

}  // namespace

ErrorNumber NumberOf(const Error& error) {
  const std::string_view message = WithoutPlace(error.what());
  const auto* const rule = std::ranges::find_if(kNumberRules, [&](const NumberRule& candidate) {
    return candidate.code == error.code() && message.starts_with(candidate.start);
  });
  return rule != std::end(kNumberRules) ? rule->number : ErrorNumber{1105, "HY000"};
}

Error CurrentError() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {kOutOfMemory, "the server is out of memory"};
  } catch (const std::exception& error) {
    return {kInternal, fmt::format("internal error: {}", error.what())};
  }
}

}  // namespace stele
