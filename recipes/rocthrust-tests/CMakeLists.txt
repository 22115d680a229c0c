cmake_minimum_required(VERSION 3.21)
project(rocthrust-tests CXX)
set(CMAKE_CXX_STANDARD 17)
find_package(hip CONFIG REQUIRED)
find_package(GTest CONFIG REQUIRED)
find_package(rocthrust CONFIG REQUIRED)

# The tests name this header by its place in rocThrust's own build folder.
file(WRITE ${PROJECT_BINARY_DIR}/thrust/include/rocthrust_version.hpp "#include <thrust/rocthrust_version.hpp>\n")
set(RNG_SEED_COUNT 0)
set(PRNG_SEEDS_INITIALIZER 1)
configure_file(../source/test/test_seed.in.hpp test_seed.hpp)
include_directories(../source/test ${PROJECT_BINARY_DIR} ${PROJECT_BINARY_DIR}/thrust)
link_libraries(roc::rocthrust hip::device GTest::gtest GTest::gtest_main sqlite3)

foreach(name inner_product sequence)
  add_executable(test_thrust_${name} ../source/test/test_${name}.cpp)
  install(TARGETS test_thrust_${name})
endforeach()
