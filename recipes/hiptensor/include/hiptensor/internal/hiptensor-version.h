// The version of hipTensor whose interface rocsmith-tensor has.
#pragma once

#define HIPTENSOR_MAJOR_VERSION 2
#define HIPTENSOR_MINOR_VERSION 2
#define HIPTENSOR_PATCH_VERSION 0
