cmake_minimum_required(VERSION 3.21)
project(rocsolver-smoke CXX)
set(CMAKE_CXX_STANDARD 17)
include(SmokeTest)
add_smoke_test(try-rocsolver main.cpp rocsolver roc::rocsolver)

# A caller of rocSOLVER gets its handle from rocBLAS.
find_package(rocblas CONFIG REQUIRED)
target_link_libraries(try-rocsolver PRIVATE roc::rocblas)
target_link_libraries(try-rocsolver-pkg-config PRIVATE roc::rocblas)
