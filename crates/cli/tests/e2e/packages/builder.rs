//! A distro's builder: forky with its packaging tools, no network, and a user who is not root.

use std::sync::LazyLock;

use rocsmith_catalog::{Host, Lock};
use rocsmith_engine::Program;

use crate::support::{ROOT, Ran, Workspace, data, stack};

const LAYER: &str = "packaging";

/// dpkg's list of what the sysroot has. rocsmith is on the path, and so is listed too.
fn dpkg_status() -> &'static str {
    static STATUS: LazyLock<String> = LazyLock::new(|| {
        let manifest = stack().manifest();
        let store = stack().engine().store();
        stack().engine().sysroot_folder(&stack().sysroot(LAYER).unwrap()).unwrap();
        let lock = Lock::load(&data().files, manifest).unwrap();
        let layers = manifest.layer_chain(LAYER).unwrap().into_iter();
        let packages = layers.flat_map(|layer| {
            lock.packages(manifest, Host::current().unwrap(), &layer.name).unwrap()
        });
        let controls = packages.map(|package| {
            stack().package_control(package).unwrap().read(store, "control").unwrap()
        });
        let own = "Package: rocsmith\nVersion: 0.1.0\nArchitecture: all\nMaintainer: none\nDescription: it";
        let controls =
            controls.map(|control| String::from_utf8(control).unwrap()).chain([own.to_owned()]);
        controls
            .map(|control| format!("{}\nStatus: install ok installed\n\n", control.trim_end()))
            .collect()
    });
    &STATUS
}

/// The scratch root in a workspace. Its dpkg takes the sysroot's packages for installed.
pub(super) const DPKG_ROOT: &str = "root";

/// Runs a bash script in `work`, which it sees as `/work`. The checkout is `/checkout`.
pub(super) fn on_builder(work: &Workspace, script: &str) -> Ran {
    let admin = format!("{DPKG_ROOT}/var/lib/dpkg");
    if !work.path(&admin).exists() {
        work.write(&format!("{admin}/status"), dpkg_status());
        work.write(&format!("{admin}/info/format"), "1\n");
        std::fs::create_dir(work.path(&format!("{admin}/updates"))).unwrap();
    }
    let program =
        Program::new(&stack().sysroot(LAYER).unwrap(), ["bash", "-euo", "pipefail", "-c", script])
            .bind(env!("CARGO_BIN_EXE_rocsmith"), "/opt/bin/rocsmith")
            .bind(ROOT, "/checkout")
            .bind_writable(work.path(""), "/work")
            .bind_writable(work.path(&format!("{DPKG_ROOT}/var")), "/var")
            .current_dir("/work")
            .env("PATH", "/opt/bin:/usr/bin:/usr/sbin");
    Ran::of(&mut stack().engine().command(&program).unwrap())
}
