#include "libexec/session/layout_page.h"

#include <fmt/core.h>

#include <algorithm>

#include "libexec/formats/quantity_text.h"
#include "libexec/session/ddl_text.h"
#include "libstore/table/check.h"

namespace stele {
namespace {

// A table with more tablets shows the rowsets of those with the highest scores.
constexpr size_t kMostTimelines = 256;

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Stele layout</title>
<style>
body { font: 14px/1.45 system-ui, sans-serif; color: #1c2430; background: #fff; max-width: 70em; margin: 2em auto; padding: 0 1em }
h1, h2 { overflow-wrap: anywhere } h2 { margin-top: 2em; border-top: 1px solid #d5dae1; padding-top: 1em }
h3 { margin-bottom: 0 } p { margin: .2em 0 .6em; color: #566070 }
table { border-collapse: collapse } th, td { padding: 3px 10px; text-align: right; white-space: nowrap }
th { font-weight: 600 } td:first-child, th:first-child { text-align: left; padding-left: 0 }
.scroll { overflow: auto; max-height: 36em } .heat td { border: 1px solid #fff; min-width: 3em }
.runs { width: 100% } .runs .axis { width: 100%; min-width: 16em }
.ends { display: flex; justify-content: space-between }
.track { position: relative; height: 16px; background: #eef1f5; border-right: 5px solid #eef1f5 }
.track b { position: absolute; height: 100%; min-width: 5px; background: #2f6fbd; box-shadow: inset -1px 0 #fff }
.track i { display: block; background: #e08a1e }
</style>
)";

std::string Escaped(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (std::string_view("<>&\"'").find(c) == std::string_view::npos) {
      escaped += c;
    } else {
      escaped += fmt::format("&#{};", static_cast<int>(c));
    }
  }
  return escaped;
}

double Percent(uint64_t part, uint64_t whole) {
  return whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole);
}

double DeadPercent(const StorageTotals& totals) {
  return Percent(totals.rows_deleted, totals.rows_live + totals.rows_deleted);
}

std::string Totals(const StorageTotals& totals) {
  return fmt::format("{} live rows, {} dead, {}", FormatCount(totals.rows_live),
                     FormatCount(totals.rows_deleted), FormatSize(totals.bytes));
}

std::string SummaryRow(const TableSnapshot& table, const TableLayout& layout) {
  uint64_t score = 0;
  double skew = 1;
  for (const std::span<const TabletInfo> tablets : TabletsByPartition(layout)) {
    skew = std::max(skew, SkewOf(tablets));
    for (const TabletInfo& tablet : tablets) score = std::max(score, tablet.compaction_score);
  }
  return fmt::format(
      "<tr><td><a "
      "href=\"#table{}\">{}</a><td>{}<td>{}<td>{}<td>{}<td>{:.1f}%<td>{}<td>{:.2f}<td>{}\n",
      table.id(), Escaped(table.name().ToString()), KeyModelName(table.schema().model),
      FormatCount(layout.partitions), FormatCount(layout.tablets.size()),
      FormatCount(layout.rows_live), DeadPercent(layout), FormatSize(layout.bytes), skew, score);
}

std::string HeatMap(const TableLayout& layout) {
  uint64_t most_rows = 0;
  uint32_t buckets = 0;
  for (const TabletInfo& tablet : layout.tablets) {
    most_rows = std::max(most_rows, tablet.rows_live);
    buckets = std::max(buckets, tablet.bucket + 1);
  }
  std::string html =
      "<h3>Live rows by partition and bucket</h3><p>Darker is fuller.</p>"
      "<div class=scroll><table class=heat><tr><th>Partition<th>Skew";
  for (uint32_t bucket = 0; bucket < buckets; ++bucket) html += fmt::format("<th>{}", bucket);
  for (const std::span<const TabletInfo> tablets : TabletsByPartition(layout)) {
    html += fmt::format("\n<tr><td>{}<td>{:.2f}", Escaped(tablets[0].partition), SkewOf(tablets));
    for (const TabletInfo& tablet : tablets) {
      html +=
          fmt::format("<td style=\"background:hsl(213 70% {:.0f}%)\" title=\"tablet {}: {}\">{}",
                      97 - 0.4 * Percent(tablet.rows_live, most_rows), tablet.tablet_id,
                      Totals(tablet), FormatCount(tablet.rows_live));
    }
  }
  return html + "</table></div>\n";
}

std::string Timelines(const TableLayout& layout) {
  std::vector<const TabletInfo*> tablets;
  uint64_t first = layout.version;
  for (const TabletInfo& tablet : layout.tablets) {
    if (tablet.rowsets.empty()) continue;
    tablets.push_back(&tablet);
    first = std::min(first, tablet.rowsets[0].first_version);
  }
  if (tablets.empty()) return "";
  std::ranges::stable_sort(tablets, std::greater<>(), &TabletInfo::compaction_score);
  const size_t shown = std::min(tablets.size(), kMostTimelines);
  std::string html = fmt::format(
      "<h3>Rowsets by version</h3><p>{} of {} tablets with rows, the highest score first. Each bar "
      "is a rowset; its orange part is dead.</p><div class=scroll><table "
      "class=runs><tr><th>Partition"
      "<th>Bucket<th>Tablet<th>Score<th>Dead<th>Size<th class=axis><div class=ends><span>version {}"
      "</span><span>{}</span></div>",
      FormatCount(shown), FormatCount(tablets.size()), first, layout.version);
  const uint64_t versions = layout.version - first + 1;
  for (const TabletInfo* tablet : std::span(tablets).first(shown)) {
    html += fmt::format(
        "\n<tr><td>{}<td>{}<td>{}<td>{}<td>{:.1f}%<td>{}<td class=axis><div class=track>",
        Escaped(tablet->partition), tablet->bucket, tablet->tablet_id, tablet->compaction_score,
        DeadPercent(*tablet), FormatSize(tablet->bytes));
    for (const RowsetInfo& rowset : tablet->rowsets) {
      html += fmt::format(
          "<b style=\"left:{:.2f}%;width:{:.2f}%\" title=\"versions {}-{}: {}\"><i "
          "style=\"height:{:.0f}%\"></i></b>",
          Percent(rowset.first_version - first, versions),
          Percent(rowset.last_version - rowset.first_version + 1, versions), rowset.first_version,
          rowset.last_version, Totals(rowset), DeadPercent(rowset));
    }
    html += "</div>";
  }
  return html + "</table></div>\n";
}

}  // namespace

std::string LayoutPage(std::string_view subject, uint64_t version,
                       std::span<const std::shared_ptr<const TableSnapshot>> tables) {
  std::string summary;
  std::string sections;
  for (const auto& table : tables) {
    const TableLayout layout = table->Layout();
    summary += SummaryRow(*table, layout);
    sections += fmt::format("<h2 id=table{}>{}</h2><p>{}</p>\n{}{}", table->id(),
                            Escaped(table->name().ToString()), Totals(layout), HeatMap(layout),
                            Timelines(layout));
  }
  return fmt::format(
      "{}<h1>Layout of {}</h1><p>At version {}. Skew is the largest tablet's rows over its "
      "partition's mean; the score counts a tablet's sorted runs.</p>\n"
      "<div class=scroll><table><tr>"
      "<th>Table<th>Model<th>Partitions<th>Tablets<th>Live rows<th>Dead<th>Size<th>Worst skew"
      "<th>Top score\n{}</table></div>\n{}</html>\n",
      kHead, Escaped(subject), version, summary, sections);
}

}  // namespace stele
