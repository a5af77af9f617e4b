#define CATCH_CONFIG_RUNNER
#include "support/catch.hpp"

// NOLINTNEXTLINE(bugprone-exception-escape): an exception ends the tests as a failure
int main(int argc, char** argv) { return Catch::Session().run(argc, argv); }
