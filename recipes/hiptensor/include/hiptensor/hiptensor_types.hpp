// The name that <hiptensor/hiptensor_types.h> had in hipTensor 2.0 and 2.1.
#pragma once

#include "hiptensor_types.h"
