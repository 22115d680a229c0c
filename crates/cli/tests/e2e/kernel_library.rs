//! Two small recipes for a GPU: `twice`, a shared library, and `factor`, the header that it uses.

use crate::support::Workspace;

/// The flags that name them.
pub(crate) const TWICE: &str = "--overlay own --component twice";

/// The header that only the GPU's side of `twice` includes.
pub(crate) const DEVICE_HEADER: &str = "own/recipes/twice/device.hpp";

const FACTOR: &str = r#"format = 2
description = "A number"
license = "MIT"
version = "1.0.0"
headers-only = true

[build]
system = "script"
script = "mkdir -p prefix/include; echo '#define FACTOR 2' >prefix/include/factor.h"
outputs = ["include/factor.h"]

[[smoke]]
name = "it is there"
run = "cat prefix/include/factor.h"
says = "FACTOR"
"#;

const RECIPE: &str = r#"format = 2
description = "Doubles a number"
license = "MIT"
version = "1.0.0"
depends = ["factor"]

[build]
system = "cmake"
debug-symbols = true
outputs = ["lib/libtwice.so", "bin/twice"]

[[smoke]]
name = "it doubles"
run = "twice"
says = "42"
launches = "multiply"
"#;

const PROJECT: &str = "cmake_minimum_required(VERSION 3.21)
project(twice CXX)
find_package(hip CONFIG REQUIRED)
find_path(FACTOR factor.h REQUIRED)
add_library(twice SHARED twice.cpp)
set_target_properties(twice PROPERTIES VERSION 1.0 SOVERSION 1)
target_include_directories(twice PRIVATE ${FACTOR})
target_link_libraries(twice PRIVATE hip::device)
add_executable(program main.cpp)
set_target_properties(program PROPERTIES OUTPUT_NAME twice)
target_link_libraries(program twice)
install(TARGETS twice program)
install(FILES twice.h DESTINATION include)
";

const LIBRARY: &str = r#"#include <factor.h>
#include <hip/hip_runtime.h>
#ifdef __HIP_DEVICE_COMPILE__
#include "device.hpp"
#else
#define OFFSET 0
#endif
__global__ void multiply(int* x) { *x = *x * FACTOR + OFFSET; }
int twice(int x) {
  int* device = nullptr;
  if (hipMalloc(&device, sizeof x) || hipMemcpy(device, &x, sizeof x, hipMemcpyDefault)) return -1;
  multiply<<<1, 1>>>(device);
  return hipMemcpy(&x, device, sizeof x, hipMemcpyDefault) ? -1 : x;
}
"#;

pub(crate) fn kernel_library() -> Workspace {
    let work = Workspace::new();
    for (name, text) in [
        ("factor.toml", FACTOR),
        ("twice.toml", RECIPE),
        ("twice/CMakeLists.txt", PROJECT),
        ("twice/twice.cpp", LIBRARY),
        ("twice/twice.h", "int twice(int x);\n"),
        (
            "twice/main.cpp",
            "#include <cstdio>\n#include \"twice.h\"\nint main() { printf(\"%d\\n\", twice(21)); }\n",
        ),
    ] {
        work.write(&format!("own/recipes/{name}"), text);
    }
    work.write(DEVICE_HEADER, "#define OFFSET 0\n");
    work
}
