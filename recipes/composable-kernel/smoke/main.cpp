// Runs every instance in the library on each size that it takes, and compares with the CPU.
#include <rocsmith/ck_gemm.hpp>

#include "gemm.hpp"

namespace {

using namespace rocsmith::ck_gemm;

std::size_t tried = 0;

// `Host` holds the same bits as `T`.
template <class LayoutA, class LayoutB, class T, class Host>
void tryLayout(const std::string& type, double limit) {
  // A matrix in rows is its transpose in columns, so the reference computes C' = B' A'.
  const std::string ops = {std::is_same_v<LayoutB, Row> ? 'N' : 'T',
                           std::is_same_v<LayoutA, Row> ? 'N' : 'T'};
  for (const auto& instance : instances<LayoutA, LayoutB, T>()) {
    bool ran = false;
    for (const auto [m, n, k] : {std::array{160, 136, 96}, {131, 67, 64}, {67, 45, 33}}) {
      const smoke::Gemm<Host> it(ops, n, m, k, 1, 0.125, 8);
      const auto call = instance->MakeArgumentPointer(it.b.data(), it.a.data(), it.c.data(), m, n,
                                                      k, it.ldb, it.lda, it.ldc, {}, {}, {});
      if (!instance->IsSupportedArgument(call.get())) continue;
      instance->MakeInvokerPointer()->Run(call.get());
      it.check(type, 1, 0, limit);
      ran = true;
    }
    if (!ran) throw std::runtime_error(instance->GetTypeString() + " takes none of the sizes");
    ++tried;
  }
}

template <class T, class Host = T>
void tryType(const std::string& type, double limit) {
  tryLayout<Row, Row, T, Host>(type, limit);
  tryLayout<Row, Column, T, Host>(type, limit);
  tryLayout<Column, Row, T, Host>(type, limit);
  tryLayout<Column, Column, T, Host>(type, limit);
}

void tryAll() {
  tryType<ck::half_t>("f16", 1e-3);
  tryType<ck::bhalf_t, smoke::BFloat16>("bf16", 8e-3);
  tryType<float>("f32", 1e-6);
  tryType<double>("f64", 1e-14);
  if (tried != all().size()) throw std::runtime_error("the library has instances of another kind");
}

}  // namespace

int main(int argc, char** argv) { return smoke::run(argc, argv, {{"all", tryAll}}); }
