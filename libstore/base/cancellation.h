#pragma once

namespace stele {

// Asks the process's running work to stop. Safe in a signal handler.
void RequestCancellation();
void ClearCancellation();

// Throws Error(kCancelled) after a request. Long loops call it once per batch, and a commit calls
// it last before its point of no return.
void ThrowIfCancelled();

}  // namespace stele
