#include "libexec/server/mysql/prepared_statements.h"

#include <utility>

namespace stele::mysql {
namespace {

constexpr size_t kMaxStatements = 16'384;

}  // namespace

uint32_t PreparedStatements::Add(StatementText text, Placeholders placeholders) {
  if (placeholders.offsets.size() > UINT16_MAX) {
    Fail(ErrorCode::kLimitExceeded, "a statement has at most {} placeholders", UINT16_MAX);
  }
  if (by_id_.size() == kMaxStatements) {
    Fail(ErrorCode::kLimitExceeded, "a connection holds at most {} prepared statements; close some",
         kMaxStatements);
  }
  Charge(text.sql.size());
  do {
    last_id_ = last_id_ % INT32_MAX + 1;
  } while (by_id_.contains(last_id_));
  by_id_.emplace(last_id_, Prepared{std::move(text), std::move(placeholders.offsets)});
  return last_id_;
}

void PreparedStatements::Clear() {
  by_id_.clear();
  bytes_ = 0;
}

void PreparedStatements::AddLongData(PayloadReader in) {
  const auto found = by_id_.find(in.Integer(4));
  const size_t parameter = in.Integer(2);
  if (found == by_id_.end()) return;
  Prepared& prepared = found->second;
  const std::string_view part = in.Rest();
  try {
    if (parameter >= prepared.offsets.size()) FailMalformed("it has data for no parameter");
    Charge(part.size());
    prepared.long_data_bytes += part.size();
    prepared.parameters.AddLongData(parameter, part);
  } catch (const Error& error) {
    prepared.long_data_error = error;
  }
}

void PreparedStatements::Reset(PayloadReader in) { ForgetLongData(Find(in)); }

void PreparedStatements::Close(PayloadReader in) {
  const auto closed = by_id_.extract(in.Integer(4));
  if (closed) bytes_ -= closed.mapped().text.sql.size() + closed.mapped().long_data_bytes;
}

PreparedStatements::Bound PreparedStatements::Bind(PayloadReader in) {
  Prepared& prepared = Find(in);
  Bound bound{prepared.text, {prepared.offsets, {}}};
  bound.placeholders.values.resize(prepared.offsets.size());
  std::optional<Error> error = prepared.long_data_error;
  try {
    prepared.parameters.Read(in, bound.placeholders.values);
  } catch (const Error& unread) {
    if (!error) error = unread;
  }
  ForgetLongData(prepared);
  if (error) throw *error;
  return bound;
}

PreparedStatements::Prepared& PreparedStatements::Find(PayloadReader& in) {
  const uint64_t id = in.Integer(4);
  const auto found = by_id_.find(id);
  if (found == by_id_.end()) Fail(ErrorCode::kNotFound, "prepared statement {} does not exist", id);
  return found->second;
}

void PreparedStatements::Charge(size_t bytes) {
  if (bytes_ + bytes > max_bytes_) {
    Fail(ErrorCode::kLimitExceeded,
         "a connection holds at most {} bytes of prepared statements and their values", max_bytes_);
  }
  bytes_ += bytes;
}

void PreparedStatements::ForgetLongData(Prepared& prepared) {
  bytes_ -= std::exchange(prepared.long_data_bytes, 0);
  prepared.parameters.DropLongData();
  prepared.long_data_error.reset();
}

}  // namespace stele::mysql
