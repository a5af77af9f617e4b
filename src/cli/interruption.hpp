// Ctrl-C, SIGTERM and SIGHUP as requests to stop.
#pragma once

namespace pullback::cli {

/// From now on, the first such signal is only noted. Ctrl-C or SIGTERM, over a second later,
/// ends the process. A signal that is being ignored stays so.
void defer_interruptions();

/// From now on, a write to a closed pipe or past the limit of a file's size fails like any other,
/// and does not end the process.
void survive_failed_writes();

bool is_interrupted();

/// If a signal was noted, ends the process by it, so that a shell or a scheduler sees why.
void obey_interruption();

}  // namespace pullback::cli
