//! Whether this user can reach the GPUs' device files.

use std::fs::{self, OpenOptions};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rocsmith_kernel_check::{HostGpu, Visibility};

use super::problem::Problem;

/// Why the kernel lists no GPU.
pub(super) fn no_gpu(root: &Path) -> Problem {
    let is_amd_gpu = |device: &fs::DirEntry| {
        let read = |name| fs::read_to_string(device.path().join(name)).unwrap_or_default();
        // Display controllers, and processing accelerators.
        read("vendor").trim() == "0x1002"
            && ["0x03", "0x12"].iter().any(|class| read("class").starts_with(class))
    };
    let mut devices =
        fs::read_dir(root.join("sys/bus/pci/devices")).into_iter().flatten().flatten();
    match devices.find(is_amd_gpu) {
        Some(device) => Problem::fault(
            "no-driver",
            format!(
                "the AMD GPU at {} is not in the kernel's KFD topology",
                device.file_name().display()
            ),
            "sudo modprobe amdgpu && sudo dmesg | grep -iE 'amdgpu|kfd'",
        ),
        None => Problem::fault(
            "no-gpu",
            "the kernel's KFD topology lists no GPU; an install can be checked without one",
            "rocsmith verify /usr --run sim",
        ),
    }
}

pub(super) fn check(root: &Path, gpus: &[HostGpu]) -> Vec<Problem> {
    let mut problems = Vec::from_iter(check_one(root, "dev/kfd"));
    let is_any_shown = gpus.iter().any(HostGpu::is_shown);
    for gpu in gpus {
        if let Some(problem) = gpu.device_file.as_ref().and_then(|name| check_one(root, name)) {
            // The runtime passes over a GPU that a container was not given, and uses the others.
            let is_fault = !matches!(gpu.visibility, Visibility::NotGiven(_));
            problems.push(Problem { is_fault, ..problem });
        }
        if let Visibility::HiddenBy(variable) = gpu.visibility {
            let message = format!("{variable} hides the {} at node {}", gpu.processor, gpu.node);
            let problem = if is_any_shown { Problem::warning } else { Problem::fault };
            problems.push(problem("hidden-gpu", message, format!("unset {variable}")));
        }
    }
    problems
}

fn check_one(root: &Path, name: &str) -> Option<Problem> {
    const PASS_IN: &str = "docker run --device /dev/kfd --device /dev/dri IMAGE";
    const DENIED: &str = "no-permission";
    let path = root.join(name);
    // Only opening it takes access lists and a container's device filter into account.
    let error = OpenOptions::new().read(true).write(true).open(&path).err()?;
    let metadata = match fs::metadata(&path) {
        Ok(metadata) if error.kind() == ErrorKind::PermissionDenied => metadata,
        _ => {
            let message =
                format!("/{name} cannot be opened: {error}. A container must be given it");
            return Some(Problem::fault("no-device", message, PASS_IN));
        }
    };
    let mode = metadata.mode() & 0o777;
    let group = group_name(root, metadata.gid());
    let owner = group.clone().unwrap_or_else(|| metadata.gid().to_string());
    let message =
        format!("you may not open /{name}, which has mode {mode:03o} and the group {owner}");
    Some(match group {
        _ if mode & 0o006 == 0o006 => Problem::fault(DENIED, message, PASS_IN),
        _ if mode & 0o060 != 0o060 || owner == "root" => Problem::fault(
            DENIED,
            message,
            format!("sudo chgrp render /{name} && sudo chmod g+rw /{name}"),
        ),
        Some(group) => Problem::fault(
            DENIED,
            message + ". Join it, and log in again",
            format!("sudo usermod -aG {group} \"$USER\""),
        ),
        None => Problem::fault(
            DENIED,
            message,
            PASS_IN.replace("IMAGE", &format!("--group-add {owner} IMAGE")),
        ),
    })
}

/// The group's name, unless it has characters that would need quoting in the suggested command.
fn group_name(root: &Path, id: u32) -> Option<String> {
    let groups = fs::read_to_string(root.join("etc/group")).ok()?;
    let line = groups.lines().find(|line| line.split(':').nth(2) == Some(&id.to_string()))?;
    let is_plain = |name: &&str| {
        name.chars().all(|character| character.is_ascii_alphanumeric() || "_-".contains(character))
    };
    line.split(':').next().filter(is_plain).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_group_name_goes_into_a_command() {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join("etc")).unwrap();
        fs::write(root.path().join("etc/group"), "render:x:104:\ntwo words:x:105:\n").unwrap();
        assert_eq!(group_name(root.path(), 104).as_deref(), Some("render"));
        assert_eq!(group_name(root.path(), 105), None);
        assert_eq!(group_name(root.path(), 10), None);
    }

    #[test]
    fn an_amd_gpu_on_the_bus_means_that_the_driver_is_missing() {
        for (vendor, class, id) in [
            ("0x1002\n", "0x030000\n", "no-driver"),
            ("0x1002\n", "0x120000\n", "no-driver"),
            ("0x1002\n", "0x040300\n", "no-gpu"),
            ("0x8086\n", "0x030000\n", "no-gpu"),
        ] {
            let root = tempfile::tempdir().unwrap();
            let device = root.path().join("sys/bus/pci/devices/0000:03:00.0");
            fs::create_dir_all(&device).unwrap();
            fs::write(device.join("vendor"), vendor).unwrap();
            fs::write(device.join("class"), class).unwrap();
            assert_eq!(no_gpu(root.path()).id, id, "{vendor} {class}");
        }
    }
}
