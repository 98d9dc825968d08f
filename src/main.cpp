#include <cstdio>
#include <exception>

#include "cli/command_line.hpp"
#include "util/error.hpp"

int main(int argc, char** argv) {
  try {
    return ibdoctor::cli::run_command_line({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "ibdoctor: %s\n", ibdoctor::printable(error.what()).c_str());
    return ibdoctor::k_could_not_run;
  }
}
