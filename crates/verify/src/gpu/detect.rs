//! Finds the host's GPUs in the kernel's KFD topology.

use std::fs;
use std::path::Path;

const NODES: &str = "sys/class/kfd/kfd/topology/nodes";

/// A GPU that the kernel's compute driver knows.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct HostGpu {
    /// Such as `gfx1100`.
    pub processor: String,
    /// Its number in the topology.
    pub node: u32,
    /// The `N` of its device file, `/dev/dri/renderDN`.
    pub render_minor: Option<u32>,
}

/// The GPUs below `root`, which is `/` on a live system. There are none without `dev/kfd`.
pub fn host_gpus(root: &Path) -> Vec<HostGpu> {
    if root.join("dev/kfd").exists() { kfd_gpus(root) } else { Vec::new() }
}

/// The GPUs in the kernel's topology, which a container sees even without the device files.
pub fn kfd_gpus(root: &Path) -> Vec<HostGpu> {
    let nodes = fs::read_dir(root.join(NODES)).into_iter().flatten().flatten();
    let gpus = nodes.filter_map(|node| {
        let number: u32 = node.file_name().to_str()?.parse().ok()?;
        // A container that was not given a GPU may not read its node.
        let properties = fs::read_to_string(node.path().join("properties")).ok()?;
        let property = |key: &str| {
            let value = properties.lines().find_map(|it| it.strip_prefix(key)?.strip_prefix(' '));
            value?.trim().parse::<u32>().ok().filter(|&value| value != 0)
        };
        // Two decimal digits each for the minor version and the stepping. A CPU has zero.
        let version = property("gfx_target_version")?;
        let processor =
            format!("gfx{}{:x}{:x}", version / 10000, version / 100 % 100, version % 100);
        Some(HostGpu { processor, node: number, render_minor: property("drm_render_minor") })
    });
    let mut gpus: Vec<_> = gpus.collect();
    gpus.sort_by_key(|gpu| gpu.node);
    gpus
}

/// The kernel's GPU driver below `root`. Only AMD's own build of it has a version; the one in Linux
/// goes by the kernel's.
pub fn host_driver(root: &Path) -> String {
    let read = |path| fs::read_to_string(root.join(path)).ok().map(|text| text.trim().to_owned());
    let linux = read("proc/sys/kernel/osrelease").unwrap_or_else(|| "of unknown version".into());
    match read("sys/module/amdgpu/version") {
        Some(version) => format!("amdgpu {version} on Linux {linux}"),
        None => format!("amdgpu of Linux {linux}"),
    }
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
        assert_eq!(host_driver(root.path()), "amdgpu of Linux 6.12.9-amd64");
        write("sys/module/amdgpu", "version", "6.10.5\n");
        assert_eq!(host_driver(root.path()), "amdgpu 6.10.5 on Linux 6.12.9-amd64");
    }

    #[test]
    fn gpus_are_listed_in_order_and_only_with_the_device_file() {
        let root = tempfile::tempdir().unwrap();
        for (node, version) in [(0, "0"), (10, "110000"), (2, "90010"), (3, "100301"), (4, "?")] {
            let folder = root.path().join(NODES).join(node.to_string());
            fs::create_dir_all(&folder).unwrap();
            let text = format!("simd_count 192\ngfx_target_version {version}\nvendor_id 4098\n");
            fs::write(folder.join("properties"), text).unwrap();
        }
        fs::create_dir(root.path().join(NODES).join("5")).unwrap();
        assert_eq!(host_gpus(root.path()), []);

        fs::create_dir(root.path().join("dev")).unwrap();
        fs::write(root.path().join("dev/kfd"), "").unwrap();
        let names: Vec<_> = host_gpus(root.path()).into_iter().map(|gpu| gpu.processor).collect();
        assert_eq!(names, ["gfx90a", "gfx1031", "gfx1100"]);
    }
}
