// The table, printed as cases end, and the JSON record.
#pragma once

#include <cstdio>
#include <optional>

#include "bench/measure.h"
#include "bench/options.h"
#include "kernels/cuda/tuning.h"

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
  /// `speedup` is over the table in kernels/cuda/tuning.h.
  void add_tuning(const LaunchShapes& tuning, double speedup);
  /// Prints the footnotes and, if asked for, the JSON. Returns whether no case failed.
  bool finish() const;

 private:
  void print_row(const Result& result, bool repeated_reason);
  /// Replaces the file of --output, so that a kill loses only the case that was running.
  void save() const;
  std::string json() const;
  double copy_share(const Result& result) const;

  const Options& options_;
  std::map<std::string, std::string> hardware_;
  std::FILE* table_;
  std::size_t name_width_;
  double copy_bytes_per_second_ = 0;
  std::vector<Result> results_;
  std::optional<std::pair<LaunchShapes, double>> tuning_;
};

}  // namespace cugat::bench
