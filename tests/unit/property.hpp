#pragma once

#include <cstdlib>

#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/gtest.h>

namespace ibdoctor {

// The same cases on every run, unless RC_PARAMS asks for others.
inline const int k_seeded = setenv("RC_PARAMS", "seed=1", 0);

}  // namespace ibdoctor
