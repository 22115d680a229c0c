%global rocblas 6.4.4
%global targets gfx1100 gfx1103
# The folder of the compiler's programs. On Fedora, rocm-compilersupport-macros names ROCm's own.
%{!?rocmllvm_bindir:%global rocmllvm_bindir %{_bindir}}
# For all problem types. A trial is quicker with `--define 'types f64'`.
%global set --offline --stack forky --toolchain %{rocmllvm_bindir}/.. %{?types:--types %{types}}
# Code objects for a GPU have no debugging data, and no build ID.
%global debug_package %{nil}
%global _build_id_links none
%bcond check 1

Name:           rocblas-override-kernels
Version:        %{rocblas}+rocsmith0.1.0
Release:        1%{?dist}
Summary:        GEMM kernels that take over from AMD's
# AMD's tuning; ROCm's device libraries; rocsmith's templates
License:        MIT AND BSD-3-Clause AND NCSA AND (MIT OR Apache-2.0)
URL:            https://github.com/ROCm/rocBLAS
Source0:        rocblas-%{rocblas}.tar.gz
ExclusiveArch:  x86_64 aarch64
BuildRequires:  rocsmith
BuildRequires:  rocm-clang
BuildRequires:  rocm-compilersupport-macros
BuildRequires:  rocm-device-libs
BuildRequires:  rocm-lld
BuildRequires:  rocm-llvm

%global _description %{expand:
With this package installed, rocBLAS loads its GEMM kernels on that GPU: they
take over from AMD's kernels. No file of rocBLAS is replaced, so removing it
brings those back. The kernels are compiled from rocsmith's templates, and
their speed on hardware is unmeasured.}

%description %{_description}

# Takes the GPU, and then its tuning as `rocsmith targets` gives it. The folder of a trial is
# on-request-GPU, which rocBLAS does not load by itself. EPEL's rocBLAS 6.4 reads only YAML.
%define kernels() %{expand:
%%package %1
Summary:        GEMM kernels that take over from AMD's for %1
Requires:       (rocblas >= 6.4 with rocblas < 6.5)
Provides:       rocblas-override(%1) = %{version}
Conflicts:      rocblas-override(%1)
Conflicts:      epel-release

%%description %1 %{_description}

Their tuning is %2.

%%files %1
%%%%license %{_datadir}/licenses/%{name}-%1
%%dir %{_libdir}/rocblas
%%dir %{_libdir}/rocblas/library
%{_libdir}/rocblas/library/*%1
}

%kernels gfx1100 %{quote:AMD's where it measured on this GPU, and otherwise predicted}
%kernels gfx1103 %{quote:predicted by a model, and not timed}

%prep
%setup -q -c -T
tar -xf %{SOURCE0} --strip-components=1

%build
export ROCSMITH_CACHE="$PWD/.cache"
rocsmith build %{set} --jobs %{_smp_build_ncpus} --source rocblas=. --target "%{targets}" --run none

%install
export ROCSMITH_CACHE="$PWD/.cache"
rocsmith install --destdir %{buildroot} --prefix %{_prefix} --libdir %{_libdir}

# This comes after stripping, so the kernels that run are those that ship.
%check
%if %{with check}
export ROCSMITH_CACHE="$PWD/.cache"
rocsmith verify %{buildroot} %{set} --jobs %{_smp_build_ncpus} --target "%{targets}" --run sim --sample all
%endif

%changelog
* Wed Dec 30 2026 Unnamed maintainer <maintainer@example.invalid> - 6.4.4+rocsmith0.1.0-1
- Build the GEMM kernels for gfx1100 and gfx1103
