//! `check` and `targets`, which need no network.

use crate::support::Workspace;

#[test]
fn check_selects_the_patch_for_cmake_4() {
    let here = Workspace::without_toolchain();
    here.run("check --target gfx1100").succeeds(&["device-libs/cmake-4-policy"]);
}
