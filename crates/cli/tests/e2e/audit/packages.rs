//! Packages, made by the tools that distros make them with.

use std::sync::LazyLock;

use rocsmith_engine::Tree;

use super::{finds, made_by, prefix, verify, with_host_library};
use crate::support::{Files, ONE_KERNEL, Workspace, stack_named, tree};

/// One of the library's files is a hard link, and one is an absolute symbolic link.
const PACK: &str = r#"
cp -rL files root; chmod -R u+w root; cd root; lib=usr/lib64/rocblas/library
ln $lib/Kernels.so-000-gfx1100.hsaco $lib/TensileLibrary.spare
mv $lib/TensileLibrary_lazy_gfx1100.dat usr/lib64/TensileLibrary.kept
ln -s /usr/lib64/TensileLibrary.kept $lib/TensileLibrary_lazy_gfx1100.dat
for end in tar tar.gz tar.bz2 tar.xz tar.zst; do tar -caf ../out/a.$end usr; done
zip -qry ../out/a.whl usr
tar -C usr -caf ../pkg-a-1-0.tar.zst -h lib64/librocblas.so.4.4 -C ../../files/usr lib64/rocblas
(cd ..; echo '{}' > metadata.json; zip -q0 out/a.conda metadata.json pkg-a-1-0.tar.zst)
printf 'Name: a\nVersion: 1\nRelease: 1\nSummary: a\nLicense: MIT\nAutoReqProv: no\n%%description\n%%install\ncp -a /build/root/usr %%{buildroot}\n%%files\n/usr\n' > ../a.spec
for how in w3.zstdio w1.gzdio; do
  rpmbuild -bb --quiet -D "_topdir /build/rpm" -D "_tmppath /tmp" -D "_binary_payload $how" -D '__os_install_post %nil' \
    -D '__arch_install_post %nil' -D '_build_id_links none' -D 'debug_package %nil' -D '__check_files %nil' ../a.spec
  mv ../rpm/RPMS/*/a-1-1.*.rpm ../out/$how.rpm
done
mkdir -m 755 DEBIAN
printf 'Package: a\nVersion: 1\nArchitecture: all\nMaintainer: a\nDescription: a\n' > DEBIAN/control
dpkg-deb --root-owner-group -b . ../out/a.deb
tar -cPf ../out/escapes.tar --transform 's,^usr,../usr,' usr
(cd usr; zip -qr ../../out/escapes.zip ../usr)
"#;

pub(super) fn packages() -> &'static Files {
    static PACKAGES: LazyLock<Files> = LazyLock::new(|| {
        let work = prefix("gfx1100", "");
        with_host_library(&work, "gfx1100,gfx906");
        let mut inputs = Tree::new();
        for (name, bytes) in work.files("usr") {
            inputs.merge("files/usr", &tree(&[(&name, &bytes)])).unwrap();
        }
        made_by(&stack_named("trixie", "gfx1100"), "packers", PACK, inputs)
    });
    &PACKAGES
}

#[test]
fn every_kind_of_package_is_verified_with_its_host_library() {
    let work = Workspace::new();
    assert_eq!(packages().len(), 12);
    for (name, bytes) in packages() {
        work.write(name, bytes);
        if name.starts_with("escapes") {
            verify(&work, name).fails(2, &["\"../usr", "leaves its folder"]);
            continue;
        }
        verify(&work, &format!("{name} --target gfx1100"))
            .succeeds(&["gfx1100: sound", &format!("{name}:/")]);
        assert_eq!(finds(&work, name, "host-library-mismatch")["target"], "gfx906");
        work.write("cut", &bytes[..bytes.len() / 2 + 1]);
        verify(&work, "cut").fails(2, &["cannot unpack cut"]);
    }
    verify(&work, "w3.zstdio.rpm --target gfx1100 --run sim").succeeds(&["1 of 1 kernels"]);
    work.build(ONE_KERNEL, "--kernels distro --from a.deb")
        .succeeds(&["cut out of a.deb", "simulated  passed"]);
    work.run("inspect a.deb --diff w3.zstdio.rpm").succeeds(&["the same kernels"]);
    work.write("notes.txt", "no package");
    verify(&work, "notes.txt").fails(2, &["a package is a .deb, an .rpm"]);
}

#[test]
fn a_link_in_a_package_does_not_reach_the_host() {
    let work = prefix("gfx1100", "");
    let script = format!(
        "mkdir -p usr/lib64/rocblas; ln -s {} usr/lib64/rocblas/library; ln -s loop usr/lib; ln -s lib usr/loop
        tar -cf out/a.tar usr",
        work.path(super::FOLDER).display()
    );
    let made = made_by(&stack_named("trixie", "gfx1100"), "packers", &script, Tree::new());
    work.write("a.tar", &made["a.tar"]);
    verify(&work, "a.tar").fails(1, &["holds no library"]);
}
