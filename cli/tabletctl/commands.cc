#include "cli/tabletctl/commands.h"

#include "cli/common/output.h"

namespace stele {

std::unique_ptr<ResultWriter> Invocation::NewWriter(std::string_view usual_format) const {
  const ResultFormat& chosen =
      format != nullptr ? *format : FindResultFormat(tool.json() ? "json" : usual_format);
  return chosen.make_writer({}, WriteStdout);
}

std::string Invocation::ToJson(ResultTable& listing) {
  std::string json;
  listing.WriteTo(*MakeJsonResultWriter({}, [&](std::string_view text) { json += text; }));
  json.pop_back();
  return json;
}

}  // namespace stele
