// Lets a command finish its current step after Ctrl-C or SIGTERM.
#pragma once

#include "common.hpp"

namespace hotplan::cli {

/// From now on these signals are only noted, except that a second Ctrl-C ends the process at once.
void defer_interruptions();

/// The exit code for the first of them; Exit::success while there has been none.
Exit interruption();

}  // namespace hotplan::cli
