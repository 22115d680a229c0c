//! Made-up systems. The answers are those of ROCr's, HIP's and amdkfd's sources.

use std::fs;

use rocsmith_catalog::{Catalog, Files};
use tempfile::TempDir;

use super::*;

const GFX90A: &str = "gfx_target_version 90010\ncapability 67108864";
const GFX906: &str = "gfx_target_version 90006\ncapability 0";
const GFX90C: &str = "gfx_target_version 90012";
const GFX1031: &str = "gfx_target_version 100301";
const GFX1100: &str = "gfx_target_version 110000";

struct System(TempDir);

impl System {
    /// Node 0 is the CPU, and each of `gpus` has a node's properties.
    fn with(gpus: &[&str]) -> Self {
        let system = Self(TempDir::new().unwrap());
        system.write("dev/kfd", "");
        system.write(&format!("{}/0/properties", topology::NODES), "gfx_target_version 0");
        for (node, properties) in (1..).zip(gpus) {
            let minor = 127 + node;
            let properties = format!("{properties}\ndrm_render_minor {minor}\n");
            system.write(&format!("{}/{node}/properties", topology::NODES), &properties);
            system.write(&format!("dev/dri/renderD{minor}"), "");
        }
        system
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn remove(&self, name: &str) {
        fs::remove_file(self.0.path().join(name)).unwrap();
    }

    /// Checks that the answer for `target` has `expected`, under settings such as `A=1 B=2`.
    #[track_caller]
    fn check(&self, settings: &str, target: &str, expected: &str) {
        let manifest = include_bytes!("../../../../../manifests/targets.toml");
        let files = Files::from([("manifests/targets.toml".into(), manifest.into())]);
        let target = Catalog::load(&files).unwrap().targets().parse_one(target).unwrap();
        let pairs = settings.split_whitespace().filter_map(|pair| pair.split_once('='));
        let settings = RuntimeSettings::new(pairs.map(|(name, value)| (name.into(), value.into())));
        let machine = Machine::read(self.0.path(), settings);
        let answer = match machine.find(&target) {
            Ok(gpus) => {
                let nodes = Vec::from_iter(gpus.iter().map(|gpu| gpu.node));
                format!("nodes {nodes:?} as [{}]", machine.variables_for(&gpus)[HIP_DEVICES])
            }
            Err(GpuError::Absent(error)) => format!("absent: {error}"),
            Err(error) => Error::from(error).to_string(),
        };
        assert!(answer.contains(expected), "{answer}");
    }
}

#[test]
fn a_program_is_shown_the_targets_gpus_alone_within_the_users_choice() {
    let system = System::with(&[GFX1031, GFX1100, GFX1100]);
    system.check("", "gfx1100", "nodes [2, 3] as [1,2]");
    system.check("", "gfx906", "absent: this machine has no gfx906 GPU\n  it has gfx1031, gfx1100");
    system.check("HIP_VISIBLE_DEVICES=2,1", "gfx1100", "nodes [3, 2] as [2,1]");
    system.check("ROCR_VISIBLE_DEVICES=2", "gfx1100", "nodes [3] as [0]");
    system.check("ROCR_VISIBLE_DEVICES=2,1 HIP_VISIBLE_DEVICES=1", "gfx1100", "nodes [2] as [1]");
    system.check("ROCR_VISIBLE_DEVICES=0", "gfx1100", "ROCR_VISIBLE_DEVICES=0 hides it");
    system.check("CUDA_VISIBLE_DEVICES=1", "gfx1031", "CUDA_VISIBLE_DEVICES=1 hides it");
}

#[test]
fn an_override_decides_which_target_a_gpu_matches() {
    let system = System::with(&[GFX1100, GFX1031]);
    system.check("HSA_OVERRIDE_GFX_VERSION_2=10.3.0", "gfx1030", "nodes [2]");
    system.check("HSA_OVERRIDE_GFX_VERSION_2=10.3.0", "gfx1100", "nodes [1]");
    system.check("HSA_OVERRIDE_GFX_VERSION=10.3.0", "gfx1031", "has ROCm take it for gfx1030");
}

#[test]
fn a_gpu_that_a_container_was_not_given_is_not_counted() {
    let system = System::with(&[GFX1100, GFX1031]);
    system.remove("dev/dri/renderD128");
    system.check("", "gfx1100", "you cannot open /dev/dri/renderD128");
    system.check("ROCR_VISIBLE_DEVICES=0", "gfx1031", "nodes [2] as [0]");
    system.check("HSA_OVERRIDE_GFX_VERSION_1=10.3.0", "gfx1030", "nodes [2]");
    system.remove("dev/dri/renderD129");
    system.check("", "gfx1031", "you cannot open /dev/dri/renderD");
}

#[test]
fn any_other_device_that_does_not_open_stops_the_runtime_for_all() {
    let system = System::with(&[GFX1100, GFX1031]);
    // Unlike a file's mode, this stops root too.
    system.remove("dev/dri/renderD128");
    system.write("dev/dri/renderD128/folder", "");
    system.check("", "gfx1031", "you cannot open /dev/dri/renderD128");
    system.remove("dev/kfd");
    system.check("", "gfx1031", "you cannot open /dev/kfd");
}

#[test]
fn sramecc_is_the_kernels_unless_a_variable_sets_it() {
    let system = System::with(&[GFX90A, GFX906]);
    system.check("", "gfx90a:sramecc+", "nodes [1]");
    system.check("", "gfx90a:sramecc-", "its sramecc is on");
    system.check("", "gfx906:sramecc+", "its sramecc is off");
    system.check("HSA_ENABLE_SRAMECC=1", "gfx906:sramecc+", "nodes [2]");
}

#[test]
fn xnack_is_on_only_if_that_suits_every_gpu() {
    for (gpus, settings, target, expected) in [
        (&[GFX90A][..], "", "gfx90a:xnack+", "its xnack is off"),
        (&[GFX90A], "", "gfx90a:xnack-", "nodes"),
        (&[GFX90A], "HSA_XNACK=1", "gfx90a:xnack+", "nodes"),
        (&[GFX90A], "HSA_XNACK=1", "gfx90a:xnack-", "its xnack is on"),
        (&[GFX90A], "HSA_XNACK=1", "gfx90a", "nodes"),
        (&[GFX90A, GFX1100], "HSA_XNACK=1 ROCR_VISIBLE_DEVICES=0", "gfx90a:xnack+", "is off"),
        (&[GFX906], "HSA_XNACK=1", "gfx906:xnack+", "its xnack is off"),
        (&[GFX90C], "", "gfx90c:xnack+", "nodes"),
        (&[GFX90C], "HSA_XNACK=0", "gfx90c:xnack-", "nodes"),
    ] {
        System::with(gpus).check(settings, target, expected);
    }
    let system = System::with(&[GFX906]);
    system.write("sys/module/amdgpu/parameters/noretry", "0\n");
    system.check("", "gfx906:xnack+", "nodes");
}
