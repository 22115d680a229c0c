%global cargo_flags --release --locked --offline --config packaging/rocsmith/vendored.toml --jobs %{_smp_build_ncpus}
%bcond check 1

Name:           rocsmith
Version:        0.1.0
Release:        1%{?dist}
Summary:        Reproducible builder and packager of ROCm's math libraries
# rocsmith's own, and then what the linked crates require. crates.tsv has each one's.
License:        (MIT OR Apache-2.0) AND Apache-2.0 AND BSD-2-Clause AND BSD-3-Clause AND ISC AND MIT AND Unicode-3.0 AND Zlib AND bzip2-1.0.6
Source0:        rocsmith_%{version}.orig.tar.xz
Source1:        rocsmith_%{version}.orig-vendor.tar.xz
ExclusiveArch:  x86_64 aarch64
BuildRequires:  cargo
BuildRequires:  gcc
BuildRequires:  rust >= 1.95
Recommends:     bubblewrap

%description
rocsmith resolves compatible versions of ROCm's components, applies backports,
builds the math libraries and their tuned GEMM kernels for a GPU, and tests
them on a simulator, so that the builder needs no GPU.

%prep
%setup -q -a 1

%build
export CARGO_HOME="$PWD/target/home" CARGO_PROFILE_RELEASE_DEBUG=line-tables-only
cargo build %{cargo_flags} --package rocsmith

%install
packaging/rocsmith/install %{buildroot}%{_prefix} target/crates

# The other tests download a toolchain.
%check
%if %{with check}
export CARGO_HOME="$PWD/target/home" CARGO_PROFILE_RELEASE_DEBUG=line-tables-only
cargo test %{cargo_flags} --workspace --lib
%endif

%files
%license LICENSE-APACHE LICENSE-MIT crates/package/src/attest/crates.tsv target/crates
%doc CHANGELOG.md README.md docs
%{_bindir}/rocsmith
%{_datadir}/bash-completion/
%{_datadir}/fish/
%{_datadir}/rocsmith/
%{_datadir}/zsh/
%{_mandir}/man1/rocsmith*.1*

%changelog
* Fri Jan 01 2027 Unnamed maintainer <maintainer@example.invalid> - 0.1.0-1
- Package rocsmith
