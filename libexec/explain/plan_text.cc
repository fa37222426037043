#include "libexec/explain/plan_text.h"

#include <fmt/core.h>

#include <functional>
#include <utility>

#include "libexec/formats/printable.h"

namespace stele {
namespace {

constexpr size_t kCounterLineWidth = 80;

// A node's line and those of its notes, without their indentation.
using NodeLines = std::function<std::vector<std::string>(const DescribedNode&)>;

void AddTree(const DescribedNode& node, size_t depth, const NodeLines& lines_of,
             std::vector<std::string>& lines) {
  const char* lead = "";
  for (const std::string& line : lines_of(node)) {
    lines.push_back(std::string(2 * depth, ' ') + std::exchange(lead, "| ") +
                    MakePrintable(line).text);
  }
  for (const DescribedNode& child : node.children) AddTree(child, depth + 1, lines_of, lines);
}

std::vector<std::string> TreeLines(const PlanDescription& plan, const NodeLines& lines_of) {
  std::vector<std::string> lines;
  AddTree(plan.root, 0, lines_of, lines);
  for (size_t i = 0; i < plan.shared_plans.size(); ++i) {
    lines.push_back(fmt::format("Shared plan {}", i + 1));
    AddTree(plan.shared_plans[i], 1, lines_of, lines);
  }
  return lines;
}

std::string Headline(const DescribedNode& node, bool analyzed) {
  std::string line = fmt::format("{}  (rows={:.0f}) cost={}", node.text.Line(), node.estimated_rows,
                                 CostText(node.cost.total()));
  if (!analyzed) return line;
  if (!node.actual) return line + "  (never ran)";
  line += fmt::format("  (actual rows={} time={})", node.actual->rows,
                      ElapsedText(node.actual->nanoseconds));
  return node.misestimate ? line + "  !! " + MisestimateText(*node.misestimate) : line;
}

void AddCounters(const NodeProfile& actual, bool with_zeros, std::vector<std::string>& lines) {
  const size_t first = lines.size();
  for (const auto& [name, value] : actual.counters) {
    if (value == 0 && !with_zeros) continue;
    const std::string counter = fmt::format("{}={}", name, value);
    if (lines.size() == first || lines.back().size() + counter.size() >= kCounterLineWidth) {
      lines.push_back(counter);
    } else {
      lines.back() += ' ' + counter;
    }
  }
}

std::string Counted(size_t count, const char* noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace

std::vector<std::string> PlanLines(const PlanDescription& plan, bool verbose) {
  std::vector<std::string> lines = TreeLines(plan, [&](const DescribedNode& node) {
    std::vector<std::string> own = {Headline(node, plan.times.has_value())};
    if (verbose) own.push_back(fmt::format("fragment={} {}", node.fragment, CostParts(node.cost)));
    for (const PlanNote& note : node.notes) own.push_back(note.text);
    if (!node.actual) return own;
    AddCounters(*node.actual, verbose, own);
    own.insert(own.end(), node.actual->by_backend.begin(), node.actual->by_backend.end());
    return own;
  });
  for (std::string& line : ViewLines(plan)) lines.push_back(std::move(line));
  for (const std::string& warning : plan.warnings) {
    lines.push_back("Warning: " + MakePrintable(warning).text);
  }
  for (const std::string& line : plan.by_backend) lines.push_back(MakePrintable(line).text);
  lines.push_back(PlanSummary(plan));
  return lines;
}

std::vector<std::string> ShapeLines(const PlanDescription& plan) {
  return TreeLines(plan, [](const DescribedNode& node) {
    const std::string strategy =
        node.join ? fmt::format(" [{}]", StrategyKey(node.join->strategy)) : "";
    return std::vector<std::string>{node.text.Line() + strategy};
  });
}

std::vector<std::string> ViewLines(const PlanDescription& plan) {
  std::vector<std::string> lines;
  for (const ViewDecision& view : plan.views) {
    const std::string line =
        fmt::format("Materialized view {} {}{}{}", view.view.ToString(), ViewVerdict(view),
                    view.reason.empty() ? "" : ": ", view.reason);
    lines.push_back(MakePrintable(line).text);
  }
  return lines;
}

std::string CostText(double cost) {
  if (cost < 999.5) return fmt::format("{:.0f}", cost);
  double scaled = cost;
  for (const char unit : {'K', 'M', 'G', 'T'}) {
    scaled /= 1000;
    if (scaled < 999.5) return fmt::format("{:.{}f}{}", scaled, scaled < 9.95 ? 1 : 0, unit);
  }
  return fmt::format("{:.1e}", cost);
}

std::string CostParts(const Cost& cost) {
  return fmt::format("cpu={} memory={} network={} io={}", CostText(cost.cpu), CostText(cost.memory),
                     CostText(cost.network), CostText(cost.io));
}

std::string ElapsedText(uint64_t nanoseconds) {
  const double milliseconds = static_cast<double>(nanoseconds) / 1e6;
  return fmt::format("{:.{}f}ms", milliseconds, milliseconds < 10 ? 2 : 0);
}

std::string MisestimateText(double ratio) {
  return ratio > 1 ? fmt::format("estimate {:.0f}x too low", ratio)
                   : fmt::format("estimate {:.0f}x too high", 1 / ratio);
}

std::string ViewVerdict(const ViewDecision& view) {
  if (view.used) return "used";
  return view.matches ? "matches, not used" : "not used";
}

std::string PlanSummary(const PlanDescription& plan) {
  std::string text =
      fmt::format("{} on {}", Counted(plan.fragments, "fragment"), Counted(plan.nodes, "node"));
  if (plan.times) {
    text += fmt::format("; planned in {}, ran in {}", ElapsedText(plan.times->planning_nanoseconds),
                        ElapsedText(plan.times->running_nanoseconds));
  }
  return text;
}

}  // namespace stele
