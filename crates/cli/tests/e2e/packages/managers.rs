//! Each package manager installs two targets, upgrades one, and removes both.

use std::fs;
use std::process::Command;

use serde_json::{Map, Value, json};

use super::builder::on_builder;
use super::{NAME, VERSION, package, without_debians_gfx11};
use crate::support::{Ran, Workspace};

/// Two targets in `1`, and the next revision of one in `2`.
fn two_revisions(format: &str) -> Workspace {
    let work = without_debians_gfx11();
    let flags = format!("--data data --format {format}");
    package(&work, &format!("{flags} --target gfx1100,gfx1103 --out 1")).succeeds(&[]);
    package(&work, &format!("{flags} --target gfx1100 --revision 2 --out 2")).succeeds(&[]);
    work
}

#[test]
fn dpkg() {
    let work = two_revisions("deb");
    package(&work, "--data data --format deb --target gfx11-generic --out generic").succeeds(&[]);
    let script = format!(
        r#"dpkg="unshare -r dpkg --root=root --force-bad-path --log=/dev/null"
        $dpkg -i 1/*.deb; $dpkg --verify {NAME}-gfx1100; $dpkg -r {NAME}; $dpkg -i 2/*gfx1100*.deb
        dpkg-query -W '{NAME}*'; dpkg-deb -f 1/*gfx1103*.deb Depends Description
        rocsmith verify root/usr --types Cijk_Ailk_Bljk_ZB --target gfx1100,gfx1103
        $dpkg -i generic/*generic*.deb 2>&1 && exit 9
        $dpkg -P {NAME}-gfx1100 {NAME}-gfx1103
        echo "left: [$(find root -path root/var -prune -o ! -type d -print)]"
        $dpkg -i generic/*generic*.deb
        rocsmith verify root/usr --types Cijk_Ailk_Bljk_ZB --target gfx1102"#
    );
    on_builder(&work, &script).succeeds(&[
        &format!("{NAME}-gfx1100\t{VERSION}-2\n{NAME}-gfx1103\t{VERSION}-1\n"),
        "librocblas4 (<< 6.4.4-4.1~)",
        "GEMM kernels that take over from AMD's for gfx1103",
        "gfx1103: sound",
        "conflicts with rocblas-override-gfx110",
        "left: []",
        "gfx1102: sound",
    ]);
}

#[test]
fn rpm() {
    let work = two_revisions("rpm");
    let rocblas = "Name: rocblas\nVersion: 6.4.2\nRelease: 1\nSummary: A stand-in\nLicense: MIT\n%description\n\
                   %install\nmkdir -p %{buildroot}/usr/lib64/rocblas/library\n%files\n/usr/lib64/rocblas\n";
    work.write("rocblas.spec", rocblas);
    let epel = "Name: epel-release\nVersion: 10\nRelease: 1\nSummary: A stand-in\nLicense: MIT\n%description\n%files\n";
    work.write("epel.spec", epel);
    let script = format!(
        r#"rpmbuild -bb --quiet -D '_topdir /work/made' -D '_tmppath /tmp' rocblas.spec
        rpmbuild -bb --quiet -D '_topdir /work/rhel' -D '_tmppath /tmp' epel.spec
        rpm="unshare -r rpm --root /work/fedora --dbpath /db --nosignature"
        $rpm -i 1/*.rpm 2>&1 && exit 9
        $rpm -i {{made,rhel}}/RPMS/*/*.rpm 1/*.rpm 2>&1 && exit 9
        $rpm -i made/RPMS/*/*.rpm 1/*.rpm; $rpm -V {NAME}-gfx1100; $rpm -e {NAME}; $rpm -U 2/*gfx1100*.rpm
        $rpm -qa --qf '%{{NAME}} %{{RELEASE}} %{{LICENSE}}\n' | sort
        rocsmith verify fedora/usr --types Cijk_Ailk_Bljk_ZB --target gfx1100,gfx1103
        $rpm -e {NAME}-gfx1100 {NAME}-gfx1103
        echo "left: [$(find fedora/usr ! -type d -o -name '*gfx*')]""#
    );
    on_builder(&work, &script).succeeds(&[
        "rocblas >= 6.4 is needed",
        "epel-release conflicts with",
        &format!("{NAME}-gfx1100 2 MIT AND BSD-3-Clause AND NCSA AND (MIT OR Apache-2.0)\n{NAME}-gfx1103 1 "),
        "gfx1103: sound",
        "left: []",
    ]);
}

fn micromamba(work: &Workspace, line: &str) -> Ran {
    let mut command = Command::new("micromamba");
    command.args(line.split(' ')).current_dir(work.path("")).env("HOME", work.path("home"));
    Ran::of(command.env("MAMBA_ROOT_PREFIX", work.path("mamba"))).succeeds(&[])
}

/// Makes a channel of the packages in `folder`.
fn index(work: &Workspace, folder: &str) {
    let mut listed = Map::new();
    for (name, bytes) in work.files(folder).into_iter().filter(|(name, _)| name.ends_with(".conda"))
    {
        micromamba(work, &format!("package extract {folder}/{name} unpacked/{name}"));
        let entry: Value =
            serde_json::from_str(&work.read(&format!("unpacked/{name}/info/index.json"))).unwrap();
        work.write(&format!("channel-{folder}/linux-64/{name}"), bytes);
        listed.insert(name, entry);
    }
    let list = |packages| json!({ "packages": {}, "packages.conda": packages }).to_string();
    work.write(&format!("channel-{folder}/linux-64/repodata.json"), list(listed));
    work.write(&format!("channel-{folder}/noarch/repodata.json"), list(Map::new()));
}

#[test]
#[ignore = "needs micromamba on the path, which Debian does not have"]
fn conda() {
    let work = two_revisions("conda");
    let env = format!("-y --no-rc -p {}", work.path("env").display());
    let from = |folder| {
        index(&work, folder);
        format!(
            "{env} --override-channels -c {}",
            work.path(&format!("channel-{folder}")).display()
        )
    };
    micromamba(&work, &format!("create {} {NAME}", from("1")));
    micromamba(&work, &format!("remove {env} --force {NAME}"));
    micromamba(&work, &format!("update {} {NAME}-gfx1100", from("2")));
    let installed = Vec::from_iter(
        work.files("env/conda-meta").into_keys().filter(|name| name.ends_with(".json")),
    );
    assert_eq!(
        installed,
        [("gfx1100", 2), ("gfx1103", 1)]
            .map(|(gpu, n)| format!("{NAME}-{gpu}-{VERSION}-rocsmith_{n}.json"))
    );
    work.run("verify env --types Cijk_Ailk_Bljk_ZB --target gfx1100,gfx1103")
        .succeeds(&["gfx1103: sound"]);
    micromamba(&work, &format!("remove {env} {NAME}-gfx1100 {NAME}-gfx1103"));
    assert!(work.files("env").keys().all(|path| path.starts_with("conda-meta/")));
    assert!(
        fs::exists(work.path("env/lib/rocblas/library/on-request-gfx1100"))
            .is_ok_and(|exists| !exists)
    );
}
