#pragma once

#include <string>

// Which files SQL may read in this process. At first it is all that the process may.
namespace stele {

// From now on only those under this folder; if it is empty, none.
// REQUIRES: it is canonical, and no statement is running.
void ConfineFiles(const std::string& folder);

// Where a relative path starts: in that folder, or else in the working directory.
std::string FilesDirectory();

// Whether files are confined, and the path has a step "..".
bool IsBarredClimb(const std::string& path);
// Throws Error(kInvalid) for an absolute path or pattern that leads elsewhere.
void RequireConfined(const std::string& path);

}  // namespace stele
