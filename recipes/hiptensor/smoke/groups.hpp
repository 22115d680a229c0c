// The groups of checks that the command line can name. Each throws if it fails.
#pragma once

// In results.cpp.
void checkBilinearF32();
void checkScaleF32();
void checkBilinearF64();
void checkScaleF64();
void checkF64WithF32Scalars();
void checkOptionalArguments();
// Needs HIPTENSOR_DEFAULT_STRIDES_COL_MAJOR=OFF.
void checkRowMajor();

// Each in its own file.
void checkRefusals();
void checkAttributes();
// Must come last, because it disables the log.
void checkLogging();
