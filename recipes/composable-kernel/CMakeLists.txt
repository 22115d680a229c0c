cmake_minimum_required(VERSION 3.21)
project(rocsmith-ck-gemm CXX)
set(CMAKE_CXX_STANDARD 20)
find_package(hip CONFIG REQUIRED)

file(GLOB instances "${PROJECT_SOURCE_DIR}/../instances/*.o")
add_library(rocsmith-ck-gemm SHARED list.cpp ${instances})
target_include_directories(rocsmith-ck-gemm SYSTEM PRIVATE ../source/include)
target_link_libraries(rocsmith-ck-gemm PRIVATE hip::device)
set_target_properties(rocsmith-ck-gemm PROPERTIES SOVERSION 0)

install(TARGETS rocsmith-ck-gemm)
install(FILES instances/ck_gemm.hpp DESTINATION include/rocsmith)
install(DIRECTORY ../source/include/ck DESTINATION include)
install(FILES ../source/share/doc/libcomposable-kernel-dev/copyright
  DESTINATION share/doc/composable-kernel)
