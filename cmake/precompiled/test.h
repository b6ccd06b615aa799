// What most tests include.
#pragma once

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "cmake/precompiled/library.h"
