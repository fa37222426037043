#pragma once

#include "cli/common/tool.h"
#include "libexec/session/session.h"

namespace stele {

// Prompts for statements on the terminal until the input ends or says "quit". A failure or Ctrl-C
// ends only the statement at hand.
void RunShell(const Tool& tool, Session& session, ResultWriter& results);

}  // namespace stele
