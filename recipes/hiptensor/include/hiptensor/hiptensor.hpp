// The name that <hiptensor/hiptensor.h> had in hipTensor 2.0 and 2.1.
#pragma once

#include "hiptensor.h"
