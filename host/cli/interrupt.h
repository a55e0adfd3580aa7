#pragma once

namespace cugat::cli {

/// From now on Ctrl-C, SIGTERM or SIGHUP is only noted. Another, a second or more later, ends the
/// process.
void catch_interrupts();

/// The number of the signal that was noted, or 0.
int caught_signal();

}  // namespace cugat::cli
