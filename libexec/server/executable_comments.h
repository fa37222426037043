#pragma once

#include <string>

namespace stele {

// Blanks the marks around /*!50001 text */, so that it runs; or all of it, if it asks for a later
// version of MySQL than the server's. No byte moves, so errors keep their places.
void OpenExecutableComments(std::string& sql);

}  // namespace stele
