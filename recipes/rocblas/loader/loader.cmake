# Included by rocBLAS's library/src/CMakeLists.txt, once the target `rocblas` exists.
find_package(nlohmann_json 3 REQUIRED)

# With this macro rocBLAS hands each GEMM to `runContractionProblem`, which host.cpp defines.
target_compile_definitions(rocblas PRIVATE BUILD_WITH_TENSILE)
target_link_libraries(rocblas PRIVATE nlohmann_json::nlohmann_json)
target_sources(rocblas PRIVATE
  "${CMAKE_CURRENT_LIST_DIR}/folder.cpp"
  "${CMAKE_CURRENT_LIST_DIR}/host.cpp"
  "${CMAKE_CURRENT_LIST_DIR}/launch.cpp"
  "${CMAKE_CURRENT_LIST_DIR}/predicate.cpp"
  "${CMAKE_CURRENT_LIST_DIR}/tables.cpp"
  # rocBLAS's headers declare these functions, and its build leaves them out without Tensile.
  blas_ex/rocblas_gemm_ex3.cpp
  blas_ex/rocblas_gemm_batched_ex3.cpp
  blas_ex/rocblas_gemm_strided_batched_ex3.cpp)
