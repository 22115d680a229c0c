cmake_minimum_required(VERSION 3.21)
project(tensor-smoke CXX)
set(CMAKE_CXX_STANDARD 20)
include(SmokeTest)
add_smoke_test(try-tensor "main.cpp;results.cpp;refusals.cpp;attributes.cpp;logging.cpp"
  hiptensor hiptensor::hiptensor)

# Programs ask for a version of the interface.
find_package(hiptensor 2.0 CONFIG REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(versioned REQUIRED "hiptensor=${hiptensor_VERSION}")
