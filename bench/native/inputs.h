// The graphs and data sets that cases run on.
#pragma once

#include <exception>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "cugat/dataset.h"
#include "cugat/error.h"

namespace cugat::bench {

/// A case that cannot run here, for want of data or memory. It is reported, but is no failure.
class Skip : public Error {
 public:
  using Error::Error;
};

/// Throws Skip if more is needed than is free.
void skip_unless_fits(double needed, std::size_t free);

/// A DATA argument. Nothing is read or generated until a case asks.
class Input {
 public:
  explicit Input(const std::string& source);
  /// A generated graph.
  Input(std::string name, std::function<Csr()> make);

  const std::string& source() const { return source_; }
  /// As a part of a case's name.
  const std::string& name() const { return name_; }
  bool generated() const { return generated_; }
  bool has_dataset() const { return !make_; }

  /// Loads it once. Throws Skip if it cannot be had.
  const Dataset& dataset();
  /// A data set's edges count both ways, with self loops and no duplicates, as in training.
  Csr graph();

 private:
  std::string source_;
  std::string name_;
  bool generated_;
  std::function<Csr()> make_;
  std::unique_ptr<Dataset> dataset_;
  std::string load_error_;
};

/// Writes the graph, and a data set's features, classes and split, for bench/common/inputs.py.
/// Related tables are written too, for bench/jobs/table_cases.py.
void export_arrays(Input& input, const std::filesystem::path& folder);

}  // namespace cugat::bench
