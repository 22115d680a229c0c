//! The packages of libraries that depend on each other, and how programs come to use them.

use super::builder::on_builder;
use super::file_of;
use crate::kernel_library::{TWICE, kernel_library};

pub(super) const VERSION: &str = concat!("1.0.0+rocsmith", env!("CARGO_PKG_VERSION"), "-1");
const DPKG: &str = "unshare -r dpkg --root=root --force-bad-path --log=/dev/null";

#[test]
fn running_developing_and_debugging_each_have_a_package_and_headers_have_one_in_all() {
    let work = kernel_library();
    work.run(&format!("package {TWICE} --target gfx1103,gfx1031 --format deb,rpm,conda"))
        .succeeds(&[&format!("rocsmith-factor-dev_{VERSION}_all.deb"), "factor-devel-1.0.0"]);
    assert!(work.files("dist").keys().all(|name| !name.contains("factor-gfx")));
    let script = format!(
        r#"lintian --fail-on error dist/*{{gfx1103,factor,common}}*.deb
        cat /checkout/packaging/*rpmlintrc >filters; rpmlint -r filters dist/*{{gfx1103,factor,common}}*.rpm
        rpm -qR dist/*twice-gfx1103-devel*.rpm; dpkg-deb -f dist/*twice-gfx1103-dev_*.deb Depends
        {DPKG} -i dist/*twice-gfx1103_*.deb
        prefix=$(echo $PWD/root/usr/lib/*/rocsmith/gfx1103)
        echo "runs: $(cd $prefix; find . ! -type d | sort | xargs)"
        {DPKG} -i dist/*twice-gfx1103-dev_*.deb 2>&1 && exit 9
        {DPKG} -i $(ls dist/*.deb | grep -v gfx1031-dbgsym)
        {DPKG} -i dist/*gfx1031-dbgsym*.deb 2>&1 && exit 9
        eval "$(rocsmith env --prefix $prefix)"
        echo '#include <factor.h>
        #include <twice.h>
        int main() {{ return twice(FACTOR); }}' | g++ -x c++ - -ltwice
        ldd a.out | grep libtwice
        address=$(nm -D $prefix/lib/libtwice.so | sed -n 's/ T _Z5twicei//p')
        llvm-symbolizer --debug-file-directory=root/usr/lib/debug -e $prefix/lib/libtwice.so 0x$address"#
    );
    on_builder(&work, &script).succeeds(&[
        &format!("rocsmith-factor-devel = {VERSION}"),
        &format!("rocsmith-twice-gfx1103 (= {VERSION}), rocsmith-factor-dev (= {VERSION})"),
        "runs: ./bin/twice ./lib/libtwice.so.1 ./lib/libtwice.so.1.0\n",
        "conflicts with rocsmith-twice-debug-symbols",
        "rocsmith/gfx1103/lib/libtwice.so.1",
        "/build/recipe/twice.cpp:9",
    ]);
}

#[test]
fn a_conda_packages_library_takes_hip_from_its_environment() {
    let work = kernel_library();
    work.run(&format!("package {TWICE} --target gfx1103 --format conda")).succeeds(&[]);
    let unpack = "python3 -m zipfile -e dist/rocsmith-twice-gfx1103-1*.conda parts
        python3 -m tarfile -e parts/pkg-*.tar.zst env";
    on_builder(&work, unpack).succeeds(&[]);
    work.run("exec --target gfx1103 --layer hip env/lib/rocsmith/gfx1103/bin/twice")
        .succeeds(&["42"]);
    let find = "cp /usr/lib/*/libamdhip64.so.6 env/lib
        realpath $(ldd env/lib/rocsmith/gfx1103/bin/twice | grep -o '/[^ ]*libamdhip64[^ ]*')";
    on_builder(&work, find).succeeds(&["/work/env/lib/libamdhip64.so.6"]);
}

#[test]
fn one_gpus_libraries_are_the_systems_while_its_package_is_installed() {
    let work = kernel_library();
    let line = format!("package {TWICE} --target gfx1103,gfx1031 --system");
    work.run(&format!("{line} --format conda")).fails(2, &["is for `deb` and `rpm`"]);
    let ran = work.run(&format!("{line} --format deb,rpm --json")).succeeds(&[]);
    let script = format!(
        r#"lintian --fail-on error dist/*system*1103*.deb; rpm -q --scripts --conflicts dist/*system*1103*.rpm
        cat /checkout/packaging/*rpmlintrc >filters; rpmlint -r filters dist/*gfx1103*.rpm
        libdir=usr/lib/$(gcc -print-multiarch); mkdir -p root/$libdir root/etc
        cp -r /etc/ld.so.conf* root/etc
        gcc -shared -x c /dev/null -Wl,-soname,libtwice.so.1 -o root/$libdir/libtwice.so.1
        loads() {{ unshare -r ldconfig -r root; echo "$1: $(unshare -r ldconfig -r root -p | grep -m1 libtwice.so.1 | sed "s,.*$libdir/,,")"; }}
        {DPKG} -i dist/*twice-gfx{{1103,1031}}_*.deb; loads before
        {DPKG} -i dist/*system-gfx1103*.deb; loads installed
        cat root/var/lib/dpkg/info/*system*.triggers
        {DPKG} -i dist/*system-gfx1031*.deb 2>&1 && exit 9
        {DPKG} -r rocsmith-system-gfx1103; loads removed"#
    );
    on_builder(&work, &script).succeeds(&[
        "/sbin/ldconfig",
        "before: libtwice.so.1\n",
        "installed: rocsmith/gfx1103/lib/libtwice.so.1\n",
        "activate-noawait ldconfig",
        "conflicts with rocsmith-system",
        "removed: libtwice.so.1\n",
    ]);
    work.run(&format!("rebuild {}", file_of(&ran, "rocsmith-system-gfx1103", "deb"))).succeeds(&[]);
}

#[test]
#[ignore = "builds the device libraries and a HIP library on a distro's builder"]
fn a_source_package_builds_its_binary_packages_with_no_network() {
    let work = kernel_library();
    let line = format!("package {TWICE} --target gfx1103 --source-package");
    work.run(&format!("{line} --format conda")).fails(2, &["is for `deb` and `rpm`"]);
    work.run(&format!("{line} --format deb --description $(it's)")).succeeds(&["-1.dsc"]);
    let script = "lintian --fail-on error dist/*.dsc; mkdir again; cd again
        dpkg-source -x ../dist/rocsmith-twice_*.dsc source; cd source
        dpkg-buildpackage -us -uc 2>&1; cd ..
        echo made: *.deb; dpkg-deb -f *gfx1103_*.deb Description; lintian --fail-on error *.changes";
    let ran = on_builder(&work, script).succeeds(&["$(it's)", "run on a simulator"]);
    let made = work.files("again").into_keys().filter(|name| !name.contains('/'));
    let first = work.files("dist").into_keys().filter(|name| name.contains("twice"));
    let is_deb = |name: &String| name.ends_with(".deb");
    assert_eq!(
        Vec::from_iter(made.filter(is_deb)),
        Vec::from_iter(first.filter(is_deb)),
        "{}",
        ran.stdout
    );
}
