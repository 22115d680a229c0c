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
}

/// The GPUs below `root`, which is `/` on a live system. There are none without `dev/kfd`.
pub fn host_gpus(root: &Path) -> Vec<HostGpu> {
    if !root.join("dev/kfd").exists() {
        return Vec::new();
    }
    let nodes = fs::read_dir(root.join(NODES)).into_iter().flatten().flatten();
    let gpus = nodes.filter_map(|node| {
        let number: u32 = node.file_name().to_str()?.parse().ok()?;
        // A container that was not given a GPU may not read its node.
        let properties = fs::read_to_string(node.path().join("properties")).ok()?;
        let version = properties.lines().find_map(|line| line.strip_prefix("gfx_target_version "));
        // Two decimal digits each for the minor version and the stepping. A CPU has zero.
        let version: u32 = version?.trim().parse().ok().filter(|&version| version != 0)?;
        let processor =
            format!("gfx{}{:x}{:x}", version / 10000, version / 100 % 100, version % 100);
        Some((number, HostGpu { processor }))
    });
    let mut gpus: Vec<_> = gpus.collect();
    gpus.sort_by_key(|(number, _)| *number);
    gpus.into_iter().map(|(_, gpu)| gpu).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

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
