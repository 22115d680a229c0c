cmake_minimum_required(VERSION 3.21)
project(rocsmith-offload-gemm C)

# A gang may have 16 workers, but the vectorised kernel needs so many registers that only 4 fit.
# Ten such gangs make a compute unit's 40 workers. OpenMP calls them teams and threads, and libgomp
# runs at most two teams on a compute unit at once.
set(WORKERS 4 CACHE STRING "Workers in a gang")
math(EXPR gangs "10 * $ENV{ROCSMITH_MULTIPROCESSORS}")
set(GANGS ${gangs} CACHE STRING "Gangs")

# GCC links the device code of a library for one model or the other, never both.
foreach(model openacc openmp)
  add_library(rocsmith-${model}-gemm SHARED ${model}.c)
  target_compile_options(rocsmith-${model}-gemm PRIVATE -f${model})
  target_compile_definitions(rocsmith-${model}-gemm PRIVATE GANGS=${GANGS} WORKERS=${WORKERS})
  target_link_options(rocsmith-${model}-gemm PRIVATE -f${model})
  set_target_properties(rocsmith-${model}-gemm PROPERTIES SOVERSION 0)
  install(TARGETS rocsmith-${model}-gemm)
endforeach()
install(FILES offload_gemm.h DESTINATION include/rocsmith)
