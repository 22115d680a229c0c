// Multiplies matrices on ggml's backend for the GPU, and compares with its backend for the CPU.
#include <ggml-alloc.h>
#include <ggml-backend.h>
#include <ggml-cpp.h>
#include <ggml.h>

#include "smoke.hpp"

namespace {

constexpr int kRows = 96, kColumns = 70, kDepth = 256;

// `weights` are converted to `type`, as a model's are.
std::vector<float> product(enum ggml_backend_dev_type device, ggml_type type,
                           const std::vector<float>& weights, const std::vector<float>& inputs) {
  const ggml_backend_ptr backend(ggml_backend_init_by_type(device, nullptr));
  if (!backend) throw std::runtime_error("ggml has not found one of its backends");
  const std::size_t bookkeeping = (3 * ggml_tensor_overhead()) + ggml_graph_overhead();
  const ggml_context_ptr context(ggml_init({bookkeeping, nullptr, true}));
  ggml_tensor* left = ggml_new_tensor_2d(context.get(), type, kDepth, kRows);
  ggml_tensor* right = ggml_new_tensor_2d(context.get(), GGML_TYPE_F32, kDepth, kColumns);
  ggml_tensor* result = ggml_mul_mat(context.get(), left, right);
  ggml_cgraph* graph = ggml_new_graph(context.get());
  ggml_build_forward_expand(graph, result);
  const ggml_backend_buffer_ptr memory(
      ggml_backend_alloc_ctx_tensors(context.get(), backend.get()));

  std::vector<char> converted(ggml_nbytes(left));
  ggml_quantize_chunk(type, weights.data(), converted.data(), 0, kRows, kDepth, nullptr);
  ggml_backend_tensor_set(left, converted.data(), 0, converted.size());
  ggml_backend_tensor_set(right, inputs.data(), 0, ggml_nbytes(right));
  REQUIRE(ggml_backend_graph_compute(backend.get(), graph));
  std::vector<float> values(ggml_nelements(result));
  ggml_backend_tensor_get(result, values.data(), 0, ggml_nbytes(result));
  return values;
}

void check(ggml_type type) {
  ggml_backend_load_all();
  const auto weights = smoke::numbers<float>(std::size_t{kRows} * kDepth);
  const auto inputs = smoke::numbers<float>(std::size_t{kColumns} * kDepth);
  const bool isIntegrated = ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_GPU) == nullptr;
  const auto gpu = isIntegrated ? GGML_BACKEND_DEVICE_TYPE_IGPU : GGML_BACKEND_DEVICE_TYPE_GPU;
  const auto wanted = product(GGML_BACKEND_DEVICE_TYPE_CPU, type, weights, inputs);
  // Each backend rounds the inputs in its own way.
  smoke::compare(ggml_type_name(type), product(gpu, type, weights, inputs), smoke::exact(wanted),
                 1e-2);
}

}  // namespace

int main(int argc, char** argv) {
  return smoke::run(
      argc, argv,
      {{"quantised", [] { check(GGML_TYPE_Q8_0); }}, {"half", [] { check(GGML_TYPE_F16); }}});
}
