//! Reads the kernel's KFD topology, which lists a node for each CPU and each GPU.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::pci;

pub(super) const NODES: &str = "sys/class/kfd/kfd/topology/nodes";
/// The bit of a node's `capability` that is set while ECC of the GPU's SRAM is on.
const SRAM_ECC: u64 = 1 << 26;

/// A CPU or a GPU.
pub(super) struct Node {
    /// The name of its folder.
    pub number: u32,
    /// Such as `gfx1100`. A CPU has none.
    pub processor: Option<String>,
    /// The `N` of its device file, `/dev/dri/renderDN`.
    pub render_minor: Option<u64>,
    /// The serial number, which older GPUs lack.
    pub unique_id: Option<u64>,
    pub sramecc: Option<bool>,
}

/// The nodes below `root`, in order. A container may not read the node of a GPU that it was not
/// given, and the runtime passes over such a node too.
pub(super) fn nodes(root: &Path) -> Vec<Node> {
    let mut nodes = Vec::new();
    for folder in fs::read_dir(root.join(NODES)).into_iter().flatten().flatten() {
        if let Ok(number) = folder.file_name().to_string_lossy().parse()
            && let Ok(text) = fs::read_to_string(folder.path().join("properties"))
        {
            nodes.push(Node::parse(number, &text));
        }
    }
    nodes.sort_by_key(|node| node.number);
    nodes
}

impl Node {
    fn parse(number: u32, text: &str) -> Self {
        let properties: BTreeMap<&str, u64> = text
            .lines()
            .filter_map(|line| line.split_once(' '))
            .filter_map(|(name, value)| Some((name, value.trim().parse().ok()?)))
            .collect();
        let nonzero = |name| properties.get(name).copied().filter(|&value| value != 0);
        Self {
            number,
            processor: processor_of(nonzero("gfx_target_version"), nonzero("device_id")),
            render_minor: nonzero("drm_render_minor"),
            unique_id: nonzero("unique_id"),
            sramecc: properties.get("capability").map(|bits| bits & SRAM_ECC != 0),
        }
    }
}

/// `version` has two decimal digits each for the minor version and the stepping.
fn processor_of(version: Option<u64>, device_id: Option<u64>) -> Option<String> {
    let is_up_to_generation_10 = version.is_none_or(|version| version / 10000 <= 10);
    if is_up_to_generation_10 && let Some(name) = device_id.and_then(pci::processor_of) {
        return Some(name.to_owned());
    }
    let version = version?;
    Some(format!("gfx{}{:x}{:x}", version / 10000, version / 100 % 100, version % 100))
}

/// The kernel's GPU driver below `root`. Only AMD's own build of it has a version; the one in Linux
/// goes by the kernel's.
pub(super) fn driver(root: &Path) -> String {
    let linux = read_line(root, "proc/sys/kernel/osrelease");
    let linux = linux.as_deref().unwrap_or("of unknown version");
    match read_line(root, "sys/module/amdgpu/version") {
        Some(version) => format!("amdgpu {version} on Linux {linux}"),
        None => format!("amdgpu of Linux {linux}"),
    }
}

/// The driver's `noretry` parameter, unless it is left to each GPU's default.
pub(super) fn noretry(root: &Path) -> Option<bool> {
    match read_line(root, "sys/module/amdgpu/parameters/noretry")?.as_str() {
        "-1" => None,
        value => Some(value != "0"),
    }
}

fn read_line(root: &Path, path: &str) -> Option<String> {
    Some(fs::read_to_string(root.join(path)).ok()?.trim().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_driver_is_the_kernels_unless_it_has_a_version() {
        let root = tempfile::tempdir().unwrap();
        let write = |folder, name, text| {
            fs::create_dir_all(root.path().join(folder)).unwrap();
            fs::write(root.path().join(folder).join(name), text).unwrap();
        };
        write("proc/sys/kernel", "osrelease", "6.12.9-amd64\n");
        assert_eq!(driver(root.path()), "amdgpu of Linux 6.12.9-amd64");
        write("sys/module/amdgpu", "version", "6.10.5\n");
        assert_eq!(driver(root.path()), "amdgpu 6.10.5 on Linux 6.12.9-amd64");
    }

    #[test]
    fn a_processor_is_named_by_its_device_id_up_to_generation_10_and_else_by_its_version() {
        for (properties, expected) in [
            ("device_id 26720", Some("gfx900")),
            ("gfx_target_version 0\ndevice_id 26591", Some("gfx803")),
            ("gfx_target_version 90010", Some("gfx90a")),
            ("gfx_target_version 90002\ndevice_id 5686", Some("gfx90c")),
            ("gfx_target_version 100306\ndevice_id 5710", Some("gfx1036")),
            ("gfx_target_version 110000\ndevice_id 26720", Some("gfx1100")),
            ("cpu_cores_count 16\ngfx_target_version 0\ndevice_id 0", None),
            ("gfx_target_version ?", None),
        ] {
            assert_eq!(Node::parse(1, properties).processor.as_deref(), expected, "{properties}");
        }
    }
}
