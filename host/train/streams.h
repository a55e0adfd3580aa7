// A plan of work on up to three streams, and what enqueues it for one model or for several at once.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <vector>

#include "host/model/live_pass.h"

namespace cugat {

enum class Stream { main, side, transposes };

/// Operations that follow one another on one stream.
struct Phase {
  const char* name = "";  ///< For profilers.
  Sequence operations;
  Stream stream = Stream::main;
  std::vector<Stream> after;  ///< It first waits for all that these have been given so far.
  LivePass* pass = nullptr;   ///< In place of `operations`, on the main stream.
};

using Plan = std::vector<Phase>;

class Streams {
 public:
  explicit Streams(const Execution& execution) : execution_(execution) { open(Stream::main); }

  Engine& main() const { return *engines_.front(); }

  /// Gives a function that enqueues the plans phase by phase, so that one launch can serve them
  /// all. The longest plan says which stream a phase takes. They must outlive the function.
  std::function<void()> work_of(const std::vector<const Plan*>& plans);

 private:
  Engine& open(Stream stream);

  Execution execution_;
  std::array<std::unique_ptr<Engine>, 3> engines_;
};

}  // namespace cugat
