// The table, printed as cases end, and the JSON record.
#pragma once

#include <cstdio>
#include <optional>

#include "bench/native/measure.h"
#include "bench/native/options.h"
#include "host/autotune/autotune.h"

namespace cugat::bench {

/// What `git describe` gave when this was built.
extern const char* const kCommit;

enum class Status { verified, skipped, failed };

struct Result {
  std::string name;
  bool generated = false;
  Status status = Status::verified;
  std::string reason;  ///< Why it was skipped or failed.
  Trial figures;       ///< Without its action.
  std::optional<Timing> timing;
};

class Report {
 public:
  /// Prints the heading, with room for names of `name_width`.
  Report(const Rig& rig, const Options& options, std::size_t name_width);

  void add(const Result& result);
  /// `speedup` is over kLaunchShapes.
  void add_tuning(const LaunchShapes& tuning, double speedup);
  /// Prints the footnotes. Returns whether no case failed.
  bool conclude() const;
  /// The same, and prints the JSON if that was asked for.
  bool finish() const;
  std::string json() const;

 private:
  void print_row(const Result& result, bool repeated_reason);
  /// Replaces the file of --output, so that a kill loses only the case that was running.
  void save() const;
  double copy_share(const Result& result) const;

  const Options& options_;
  std::map<std::string, std::string> hardware_;
  std::FILE* table_;
  std::size_t name_width_;
  double copy_bytes_per_second_ = 0;
  std::vector<Result> results_;
  std::optional<std::pair<LaunchShapes, double>> tuning_;
};

/// Where the table goes.
std::FILE* table_stream(const Options& options);
/// A Report's JSON, with what was chosen and where it was stored.
std::string with_choice(const std::string& record, const autotune::Choice& choice,
                        const std::filesystem::path& file);
/// Prints and saves a whole record, as far as the options ask.
void publish(const Options& options, const std::string& record);

}  // namespace cugat::bench
