cmake_minimum_required(VERSION 3.21)
project(rocsmith-tensor VERSION 2.2.0 LANGUAGES CXX C)
set(CMAKE_CXX_STANDARD 20)
find_package(hip CONFIG REQUIRED)

file(GLOB sources src/*.cpp)
file(GLOB instances "${PROJECT_SOURCE_DIR}/../instances/*.o")
string(REGEX REPLACE ":.*" "" processor "${GPU_TARGETS}")
add_library(rocsmith-tensor SHARED ${sources} ${instances})
target_compile_definitions(rocsmith-tensor PRIVATE "ROCSMITH_TENSOR_PROCESSOR=\"${processor}\"")
target_include_directories(rocsmith-tensor PUBLIC include PRIVATE instances)
target_link_libraries(rocsmith-tensor PUBLIC hip::host)
set_target_properties(rocsmith-tensor PROPERTIES SOVERSION 1 CXX_VISIBILITY_PRESET hidden)
install(TARGETS rocsmith-tensor LIBRARY NAMELINK_SKIP)
install(DIRECTORY include/hiptensor DESTINATION include)

# Only the linker knows the library as hiptensor. A program records the soname, so the loader never
# takes this library for AMD's. rocsmith sees the link, and writes a CMake package and a pkg-config
# file with its name.
file(CREATE_LINK librocsmith-tensor.so.1 "${PROJECT_BINARY_DIR}/libhiptensor.so" SYMBOLIC)
install(FILES "${PROJECT_BINARY_DIR}/libhiptensor.so" DESTINATION lib)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(hiptensorConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/hiptensorConfigVersion.cmake" DESTINATION lib/cmake/hiptensor)

foreach(sample bilinear scale)
  add_executable(rocsmith-tensor-${sample} samples/${sample}.c)
  target_link_libraries(rocsmith-tensor-${sample} PRIVATE rocsmith-tensor m)
  install(TARGETS rocsmith-tensor-${sample})
endforeach()
install(DIRECTORY samples DESTINATION share/doc/rocsmith-tensor)
install(FILES ../source/share/doc/libcomposable-kernel-dev/copyright
  DESTINATION share/doc/rocsmith-tensor RENAME copyright.composable-kernel)
