#include "cli/common/output.h"
#include "cli/tabletctl/commands.h"
#include "libexec/session/layout_page.h"
#include "libstore/table/all_tables.h"

namespace stele {
void DeclareReport(Command& command, Invocation& invocation) {
  command.AddOption(
      "-o,--output", "FILE", [&invocation](const std::string& path) { invocation.output = path; },
      "the page to write; - is stdout", Command::Count::kOne);
}

void WriteReport(const Invocation& invocation) {
  if (invocation.output.empty() || (invocation.tool.json() && invocation.output == "-")) {
    Fail(ErrorCode::kUsage, "name the page to write, as in -o layout.html");
  }
  const std::shared_ptr<Store> store = invocation.tool.OpenStore();
  const std::shared_ptr<const Snapshot> snapshot = store->Read();
  OutputFile page(invocation.output);
  page.Write(LayoutPage(store->directory(), snapshot->version(), AllTables(*snapshot)));
  page.Commit();
  if (invocation.tool.json()) {
    WriteStdout(
        JsonObject().Add("file", invocation.output).Add("version", snapshot->version()).Text() +
        "\n");
  }
}

}  // namespace stele
