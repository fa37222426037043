#pragma once

#include <string>

namespace stele {

// The loader's messages speak of loadtool's options. This gives one in terms of Stream Load's
// headers, and without the advice that no header can follow.
std::string InHeaderTerms(std::string message);

}  // namespace stele
