// Uses the library as a program for hipTensor would.
#include "groups.hpp"
#include "smoke.hpp"

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  return smoke::run(argc, argv,
                    {{"bilinear-f32", checkBilinearF32},
                     {"scale-f32", checkScaleF32},
                     {"bilinear-f64", checkBilinearF64},
                     {"scale-f64", checkScaleF64},
                     {"f64-with-f32-scalars", checkF64WithF32Scalars},
                     {"optional-arguments", checkOptionalArguments},
                     {"row-major", checkRowMajor},
                     {"refusals", checkRefusals},
                     {"attributes", checkAttributes},
                     {"logging", checkLogging}});
}
