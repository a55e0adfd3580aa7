#include "bench/native/report.h"

#include <fmt/chrono.h>
#include <fmt/core.h>

#include <array>
#include <ctime>
#include <nlohmann/json.hpp>

#include "host/io/atomic_file.h"
#include "kernels/base/runtime/variants.h"

namespace cugat::bench {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::array kStatusNames{"verified", "skipped", "failed"};
constexpr const char* kRow = "{:<{}} {:>9} {:>6} {:>9} {:>10} {:>7} {:>9} {:>9}";

/// Three digits and an SI prefix, or nothing for a figure that does not apply.
std::string scaled(double value, const char* unit) {
  if (value <= 0) return "";
  constexpr std::array kPrefixes{"n", "u", "m", "", "k", "M", "G", "T"};
  std::size_t prefix = 0;
  for (value *= 1e9; value >= 999.5 && prefix + 1 < kPrefixes.size(); ++prefix) value /= 1000;
  const int decimals = value < 9.995 ? 2 : value < 99.95 ? 1 : 0;
  return fmt::format("{:.{}f} {}{}", value, decimals, kPrefixes[prefix], unit);
}

std::string percent(double share) { return fmt::format("{:.0f}%", 100 * share); }

void print_line(std::FILE* stream, std::string line) {
  line.erase(line.find_last_not_of(' ') + 1);
  fmt::print(stream, "{}\n", line);
  std::fflush(stream);
}

void save_record(const Options& options, const std::string& record) {
  write_atomically(options.output, [&](std::ostream& stream) { stream << record; });
}

std::string one_line(const Json& record) {
  return record.dump(-1, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace

Report::Report(const Rig& rig, const Options& options, std::size_t name_width)
    : options_(options),
      hardware_(rig.describe()),
      table_(table_stream(options)),
      name_width_(name_width + 2) {
  if (!options.output.empty()) check_writable(options.output);
  fmt::print(table_, "cugat-bench {} on {}\n", kCommit, hardware_.at("device_name"));
  if (rig.on_gpu()) fmt::print(table_, "variants: {}\n", hardware_.at("variants"));
  if (!rig.fallback_reason().empty()) fmt::print(table_, "({})\n", rig.fallback_reason());
  fmt::print(table_, "\n");
  if (options.verify_only) return;
  print_line(table_, fmt::format(kRow, "case", name_width_, "median", "+-", "edges/s", "bandwidth",
                                 "of copy", "memory", "plan"));
}

double Report::copy_share(const Result& result) const {
  if (copy_bytes_per_second_ == 0) return 0;
  return result.figures.bytes / result.timing->median() / copy_bytes_per_second_;
}

void Report::add(const Result& result) {
  const bool repeated = !results_.empty() && results_.back().reason == result.reason;
  results_.push_back(result);
  print_row(result, repeated);
  for (const GraphSize& graph : result.figures.graphs) {
    print_line(table_, fmt::format("  graph of {} nodes, longest chain {}", graph.nodes,
                                   graph.longest_chain));
  }
  save();
}

void Report::print_row(const Result& result, bool repeated_reason) {
  const std::string name = result.name + (result.generated ? " *" : "");
  if (!result.timing) {
    const std::string reason = result.reason.empty() ? ""
                               : repeated_reason     ? " likewise"
                                                     : ": " + result.reason;
    return print_line(table_, fmt::format("{:<{}} {}{}", name, name_width_,
                                          kStatusNames[static_cast<int>(result.status)], reason));
  }
  const Trial& figures = result.figures;
  const double seconds = result.timing->median();
  if (result.name == "copy") copy_bytes_per_second_ = figures.bytes / seconds;
  const double share = copy_share(result);
  print_line(table_,
             fmt::format(kRow, name, name_width_, scaled(seconds, "s"),
                         result.timing->samples.size() > 1 ? percent(result.timing->spread()) : "",
                         scaled(figures.edges / seconds, ""),
                         scaled(figures.bytes / seconds, "B/s"), share > 0 ? percent(share) : "",
                         scaled(figures.peak_bytes, "B"), scaled(figures.plan_seconds, "s")));
}

void Report::add_tuning(const LaunchShapes& tuning, double speedup) {
  tuning_ = {tuning, speedup};
  fmt::print(table_, "\nThe best are {:.2f} times as fast as the built-in shapes: {}\n", speedup,
             variant_list({.shapes = tuning}));
}

bool Report::conclude() const {
  const auto count = [&](Status status) {
    return std::ranges::count(results_, status, &Result::status);
  };
  fmt::print(table_, "\n{} verified, {} skipped, {} failed.{}\n", count(Status::verified),
             count(Status::skipped), count(Status::failed),
             std::ranges::any_of(results_, &Result::generated) ? " * marks generated data." : "");
  return count(Status::failed) == 0;
}

bool Report::finish() const {
  const bool passed = conclude();
  publish(options_, json());
  return passed;
}

void Report::save() const {
  if (!options_.output.empty()) save_record(options_, json());
}

std::string Report::json() const {
  Json record{{"commit", kCommit},
              {"date", fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)))},
              {"hardware", hardware_},
              {"cases", Json::array()}};
  for (const Result& result : results_) {
    Json entry{{"name", result.name},
               {"generated", result.generated},
               {"status", kStatusNames[static_cast<int>(result.status)]}};
    const auto add = [&](const char* key, double figure) {
      if (figure > 0) entry[key] = figure;
    };
    if (!result.reason.empty()) entry["reason"] = result.reason;
    add("edges", result.figures.edges);
    add("bytes", result.figures.bytes);
    add("peak_bytes", result.figures.peak_bytes);
    for (const GraphSize& graph : result.figures.graphs) {
      entry["graphs"].push_back({{"nodes", graph.nodes}, {"longest_chain", graph.longest_chain}});
    }
    if (result.timing) {
      entry["seconds"] = result.timing->median();
      entry["spread"] = result.timing->spread();
      add("edges_per_second", result.figures.edges / result.timing->median());
      add("share_of_copy", copy_share(result));
      add("plan_seconds", result.figures.plan_seconds);
    }
    record["cases"].push_back(entry);
  }
  if (tuning_) {
    record["tuning"]["speedup"] = tuning_->second;
    for (const LaunchShape& shape : tuning_->first) {
      record["tuning"]["table"].push_back({{"most_edges", shape.max_edges},
                                           {"block_threads", shape.block_threads},
                                           {"packed_edges", shape.packed_edges},
                                           {"chunk_edges", shape.chunk_edges}});
    }
  }
  return one_line(record);
}

std::FILE* table_stream(const Options& options) { return options.json ? stderr : stdout; }

std::string with_choice(const std::string& record, const autotune::Choice& choice,
                        const std::filesystem::path& file) {
  Json whole = Json::parse(record);
  Json& added = whole["autotune"];
  added["chosen"] = variant_list(choice.tuning);
  added["file"] = file.string();
  for (const autotune::Finding& each : choice.findings) {
    added["verdicts"][each.name] = autotune::verdict_name(each.verdict);
  }
  return one_line(whole);
}

void publish(const Options& options, const std::string& record) {
  if (options.json) fmt::print("{}", record);
  if (!options.output.empty()) save_record(options, record);
}

}  // namespace cugat::bench
