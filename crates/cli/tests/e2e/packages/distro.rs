//! The worked examples in `packaging/`, inside a distro's own build.

use super::builder::on_builder;
use super::{NAME, VERSION, package, without_debians_gfx11};
use crate::support::{ONE_KERNEL, Workspace};

/// What the examples' two targets read of rocBLAS's source.
pub(super) const SOURCE: [&str; 4] = [
    "LICENSE.md",
    "library/src/blas3/Tensile/Logic/asm_full/hip",
    "library/src/blas3/Tensile/Logic/asm_full/navi31",
    "library/src/blas3/Tensile/Logic/asm_full/navi33",
];

/// Runs what follows it where there are no namespaces and no proot.
const CONFINED: &str =
    "bwrap --dev-bind / / --ro-bind /dev/null /usr/bin/proot --unshare-user --disable-userns";

/// Lays Debian's compiler out as Fedora's `rocm-compilersupport` is: in a prefix of its own, with the
/// device libraries in clang's resource folder.
const FEDORAS_COMPILER: &str = "from=$(echo /usr/lib/llvm-*); to=fedora/usr/lib64/rocm/llvm
    resources=$to/lib/clang/${from##*-}; mkdir -p $to/bin $resources/amdgcn
    cp -L $from/bin/{clang,clang++,ld.lld,llvm-objdump} $to/bin; ln -s $from/lib/*.so* $to/lib
    cp -rL $from/lib/clang/*/include $resources
    cp -rL $(dirname $(find -L $from -name ocml.bc -print -quit)) $resources/amdgcn";

#[test]
fn dpkg_buildpackage_and_rpmbuild_build_offline_and_verify_what_they_ship() {
    let work = Workspace::new();
    work.unpack("forky", "rocblas", &SOURCE, "rocblas");
    let deb = |options: &str| {
        format!(
            "cd rocblas; TYPES={ONE_KERNEL} DEB_BUILD_OPTIONS='{options}' {CONFINED} dpkg-buildpackage -us -uc 2>&1"
        )
    };
    let rpm = |options: &str| {
        format!(
            "rpmbuild -ba --nodeps -D '_topdir /work/rpm' -D '_tmppath /tmp' -D 'types {ONE_KERNEL}' {options} \
             /checkout/packaging/*.spec 2>&1"
        )
    };
    let prepare = format!(
        "mkdir -p rpm/SOURCES; tar -cf - rocblas | gzip -1 >{NAME}_{VERSION}.orig.tar.gz
        cp *.orig.tar.gz rpm/SOURCES/rocblas-6.4.4.tar.gz; cp -a /checkout/packaging/debian rocblas"
    );
    on_builder(&work, &prepare).succeeds(&[]);

    let built =
        on_builder(&work, &deb("parallel=3")).succeeds(&["--jobs 3", "sandbox    none"]).stdout;
    let after = built.split_once("dh_strip -X").unwrap().1;
    assert!(after.contains("gfx1103: sound") && after.contains("kernels agree"), "{after}");
    on_builder(&work, FEDORAS_COMPILER).succeeds(&[]);
    let macros =
        "-D '_smp_build_ncpus 3' -D 'rocmllvm_bindir /work/fedora/usr/lib64/rocm/llvm/bin'";
    let built = on_builder(&work, &rpm(macros))
        .succeeds(&["--jobs 3", "sandbox    proot", "lib64/rocm/llvm/lib/clang"])
        .stdout;
    let after = built.split_once("brp-strip").unwrap().1;
    assert!(after.contains("gfx1103: sound") && after.contains("kernels agree"), "{after}");

    let judge = "lintian --fail-on error *.changes; rpmlint -r /checkout/packaging/rpmlintrc rpm/RPMS/*/* rpm/SRPMS/*
        dpkg-deb -f *gfx1100*.deb Static-Built-Using; dpkg-deb -x *gfx1100*.deb a
        mkdir b; rpm2archive <rpm/RPMS/*/*gfx1100* | tar -xzC b
        diff -r a/usr/lib/*/rocblas/4.4.1/library b/usr/lib64/rocblas/library";
    on_builder(&work, judge).succeeds(&[" 0 errors", "rocm-llvm (= 7.0.2"]);

    // What follows the build is enough to see that the switches skip the tests, and that those can fail.
    let damage =
        "cd rocblas; truncate -s 999 debian/*-gfx1100/usr/lib/*/rocblas/*/library/*gfx1100/*.co";
    let check = format!("TYPES={ONE_KERNEL} debian/rules execute_before_dh_gencontrol");
    on_builder(&work, &format!("{damage}; DEB_BUILD_OPTIONS=nocheck {check}; ! {check}"))
        .succeeds(&["_gfx1100.co"]);
    let parsed = on_builder(&work, "rpmspec -P --without check /checkout/packaging/*.spec")
        .succeeds(&["rocsmith install"]);
    assert!(!parsed.stdout.contains("rocsmith verify"));
}

/// The scratch root has a link for each of Debian's files, and dpkg has the list of them.
#[test]
fn stock_rocblas_bench_uses_an_installed_deb_and_the_autopkgtest_says_so() {
    let work = without_debians_gfx11();
    package(&work, "--data data --format deb --target gfx1100,gfx1103").succeeds(&[]);
    let script = r#"lib=$(echo /usr/lib/*/rocblas); mkdir -p debians root$(dirname $lib)
        find $lib | tee /var/lib/dpkg/info/librocblas4.list >/var/lib/dpkg/info/librocblas4:amd64.list
        beside="bwrap --dev-bind / / --bind $lib /work/debians"
        $beside cp -rs --no-preserve=mode /work/debians root$lib
        find root$lib -type l | sort >before
        unshare -r dpkg --root=root --force-bad-path --log=/dev/null -i dist/*.deb
        find root$lib -type l | sort | cmp - before; grep -q TensileLibrary_lazy_gfx1100.dat before
        mkdir source; cp -a /checkout/packaging/debian source
        try() { $beside --bind root$lib $lib autopkgtest -B ./source/ -- null 2>&1; }
        try
        truncate -s 999 root$lib/*/library/gfx1100/*.co
        ! try"#;
    on_builder(&work, script).succeeds(&[
        "gfx1100: simulated; rocBLAS launched Cijk_Ailk_Bljk_ZB",
        "gfx1103: skipped",
        "rocblas-uses-the-kernels PASS",
        "rocblas-uses-the-kernels FAIL",
    ]);
}

/// Fedora's `rocblas` has `librocblas` in `lib64`, and every GPU's files in `lib64/rocblas/library`.
#[test]
fn stock_rocblas_in_fedoras_layout_uses_an_installed_rpm() {
    crate::build::full();
    let work = Workspace::new();
    work.run("package --target gfx1100 --format rpm --run none").succeeds(&[]);
    let script = r#"lib=$PWD/fedora/usr/lib64; mkdir -p $lib/rocblas/library
        cp -L /usr/lib/*/librocblas.so.4 $lib; ln -s /usr/lib/*/rocblas/*/library/*{gfx1100*,fallback.dat} $lib/rocblas/library
        whose() {
            rocsmith exec --offline --toolchain /usr --target gfx1100 --trace $1 -- sh -c \
                "LD_LIBRARY_PATH=\$LD_LIBRARY_PATH:$lib rocblas-bench -f gemm -m 9 -n 9 -k 9 -i 1 -j 0" >/dev/null
            grep -q _rocsmith $1 && echo "$1: ours" || echo "$1: AMD's"
        }
        rpm="unshare -r rpm --root /work/fedora --dbpath /db --nosignature --nodeps"
        $rpm -i dist/*gfx1100*.rpm; whose installed
        $rpm -e rocblas-override-kernels-gfx1100; whose removed"#;
    on_builder(&work, script).succeeds(&["installed: ours", "removed: AMD's"]);
}

#[test]
fn the_autopkgtest_for_gpu_tests_passes_on_debians_rocfft_and_fails_on_a_broken_one() {
    let work = Workspace::new();
    work.write("broken.so", crate::suites::broken_rocfft());
    let script = r#"mkdir source; cp -a /checkout/packaging/debian source; rm source/debian/tests/*
        cp /checkout/packaging/gpu-tests/* source/debian/tests
        sed -i 's,--sample,--filter "pow2_1D/*complex_forward_len_32_*" &,' source/debian/tests/simulated-gpu
        try="autopkgtest -B --env GPU_TARGETS=gfx1030 --env GPU_SAMPLE=1 ./source/"
        $try -o results -- null 2>&1
        grep 'tests="1"' results/artifacts/simulated-gpu/gfx1030.xml
        ! bwrap --dev-bind / / --bind broken.so $(realpath /usr/lib/*/librocfft.so.0) $try -- null 2>&1"#;
    on_builder(&work, script).succeeds(&[
        "1 passed",
        "simulated-gpu        PASS",
        "simulated-gpu        FAIL",
    ]);
}
