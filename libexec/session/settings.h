#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "libexec/optimizer/optimizer.h"
#include "libexec/plan/binder/binder.h"
#include "libexec/sql/parser.h"

namespace stele {

inline constexpr int64_t kMaxPlanNodes = 1024;

// Every setting's value, by its lower-case name.
using Settings = std::map<std::string, TypedValue>;

Settings DefaultSettings();

// Throws Error(kInvalid). A switch also takes ON and OFF.
TypedValue ParseSetting(std::string_view name, DataType type, std::string_view text);

// With no value, restores the default. Throws for a bad value, and for an unknown name with the
// nearest one.
void ChangeSetting(Settings& settings, const std::string& name,
                   const std::optional<TypedValue>& value);

ParseOptions ParseOptionsOf(const Settings& settings);
OptimizerOptions OptimizerOptionsOf(const Settings& settings);

}  // namespace stele
