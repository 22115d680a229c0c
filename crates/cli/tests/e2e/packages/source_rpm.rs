//! The specs of `package --source-package`, judged by `rpmbuild`.

use super::builder::on_builder;
use super::stack::VERSION;
use crate::kernel_library::{TWICE, kernel_library};
use crate::support::{Ran, Workspace};

const DESCRIPTION: &str = "100% %(touch ran) %{name}\n\n%include /etc/passwd\n\n%post\n\n# last";

/// Makes a source rpm of `component` and builds that, with the workspace's `bin` first on the path.
/// The packages must have the files of those that rocsmith wrote. Their headers are printed.
fn rebuilds(work: &Workspace, component: &str) -> Ran {
    let line = format!("package {TWICE} --target gfx1103 --format rpm --source-package");
    Ran::of(work.command(&line).args(["--description", DESCRIPTION]))
        .succeeds(&["rocsmith-twice.spec", "rocsmith-factor.spec"]);
    let script = format!(
        r#"build() {{ PATH=/work/bin:$PATH rpmbuild --nodeps -D '_topdir /work/rpm' -D '_tmppath /tmp' "$@" 2>&1; }}
        build -bs -D '_sourcedir /work/dist' dist/rocsmith-{component}.spec
        build --rebuild rpm/SRPMS/*{component}*
        files() {{ rpm -qp --queryformat '[%{{=NAME}} %{{FILEMODES:perms}} %{{FILEFLAGS}} %{{FILENAMES}}\n]' "$@" | grep -v build-id | sort; }}
        diff <(files dist/*{component}*.rpm) <(files rpm/RPMS/*/*{component}*)
        rpm -qp --queryformat '%{{NAME}} needs[ %{{REQUIRENEVRS}}]\n%{{DESCRIPTION}}\n' rpm/RPMS/*/*{component}*"#
    );
    on_builder(work, &script).succeeds(&[])
}

/// In place of the long build, a script hands over the packages that are there already.
#[test]
fn a_spec_has_the_same_files_and_needs_and_a_description_stays_text() {
    let work = kernel_library();
    work.write_program("bin/rocsmith", "mkdir packages; cp /work/dist/*.rpm packages");
    rebuilds(&work, "factor").succeeds(&["rocsmith-factor-devel needs"]);
    let ran = rebuilds(&work, "twice").succeeds(&Vec::from_iter(DESCRIPTION.split("\n\n")));
    let needs = |name: &str| {
        let start = format!("rocsmith-twice-{name} needs");
        ran.stdout.lines().find(|line| line.starts_with(&start)).unwrap()
    };
    assert!(needs("gfx1103-devel").contains(&format!("rocsmith-factor-devel = {VERSION}")));
    assert!(needs("gfx1103").contains("libamdhip64.so.6"));
    assert!(!needs("gfx1103").contains("libtwice"));
}

#[test]
#[ignore = "builds the device libraries and a HIP library on a distro's builder"]
fn a_source_rpm_builds_its_binary_packages_with_no_network() {
    rebuilds(&kernel_library(), "twice").succeeds(&["run on a simulator"]);
}
