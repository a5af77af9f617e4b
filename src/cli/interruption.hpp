// Ctrl-C and SIGTERM as requests to stop.
#pragma once

namespace pullback::cli {

/// From now on, the first such signal is only noted. Another, over a second later, ends the
/// process. A signal that is being ignored stays so.
void defer_interruptions();

bool is_interrupted();

/// If a signal was noted, ends the process by it, so that a shell or a scheduler sees why.
void obey_interruption();

}  // namespace pullback::cli
