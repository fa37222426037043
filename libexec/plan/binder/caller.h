#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "libexec/plan/binder/binder.h"

namespace stele {

// The client of a server for whom a statement is bound. It belongs to the thread and not to a
// BindContext, so that no scope that is made on the way can lose it. Without one, all is allowed.
class Caller {
 public:
  virtual ~Caller() = default;

  static const Caller* Current() { return current_; }

  virtual const std::string& user() const = 0;
  virtual uint32_t connection_id() const = 0;
  // One that the server adds; or with `global`, any one's default.
  virtual std::optional<TypedValue> Variable(const std::string& name, bool global) const = 0;
  // Whether listings describe tables as MySQL's drivers expect.
  virtual bool wants_mysql_spellings() const = 0;

  virtual bool is_admin() const = 0;  // Of all databases.
  virtual bool MaySee(const std::string& database) const = 0;
  // Each throws unless the statement may read that.
  virtual void CheckTables(const std::string& database) const = 0;
  virtual void CheckStreams(const std::string& database) const = 0;
  virtual void CheckFiles() const = 0;

 private:
  friend class CallerScope;
  static inline constinit thread_local const Caller* current_ = nullptr;
};

// Sets the thread's caller while it lives. Null is for work that is done on nobody's behalf.
class CallerScope {
 public:
  explicit CallerScope(const Caller* caller) : previous_(std::exchange(Caller::current_, caller)) {}
  CallerScope(const CallerScope&) = delete;
  CallerScope& operator=(const CallerScope&) = delete;
  ~CallerScope() { Caller::current_ = previous_; }

 private:
  const Caller* const previous_;
};

// For listings, which leave out the rest.
inline bool CallerMaySee(const std::string& database) {
  return Caller::Current() == nullptr || Caller::Current()->MaySee(database);
}

inline void RequireReadable(const std::string& database) {
  if (Caller::Current() != nullptr) Caller::Current()->CheckTables(database);
}

inline bool WantsMysqlSpellings() {
  return Caller::Current() != nullptr && Caller::Current()->wants_mysql_spellings();
}

}  // namespace stele
