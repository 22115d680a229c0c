//! A machine's GPUs as the HIP runtime would see them, worked out without starting it.

use std::collections::BTreeMap;
use std::fs::OpenOptions;
use std::io;
use std::path::{Path, PathBuf};

use rocsmith_catalog::TargetId;
use rocsmith_diagnostic::Error;

use super::settings::{HIP_DEVICES, Override, ROCR_DEVICES, RuntimeSettings};
use super::topology::{self, Node};

/// A container's device filter gives this error, and a file's mode gives another.
const EPERM: i32 = 1;
/// Those on which each process may choose its own setting of xnack.
const XNACK_FOR_EACH_PROCESS: [&str; 5] = ["gfx90a", "gfx940", "gfx941", "gfx942", "gfx950"];
/// Those on which the driver retries a page fault, unless its `noretry` parameter says otherwise.
const RETRY_BY_DEFAULT: [&str; 4] = ["gfx902", "gfx904", "gfx909", "gfx90c"];

/// The GPUs of a machine, under some settings of the runtime.
#[derive(Debug, Clone)]
pub struct Machine {
    root: PathBuf,
    settings: RuntimeSettings,
    gpus: Vec<HostGpu>,
    xnack: bool,
    /// Why the runtime can open no GPU at all.
    closed: Option<String>,
}

/// A GPU that the kernel's compute driver knows.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HostGpu {
    /// What it is, such as `gfx1100`.
    pub processor: String,
    /// Its number in the topology.
    pub node: u32,
    /// Its number in the runtime, which does not count the GPUs that a container was not given.
    pub runtime_node: usize,
    /// Its device file, such as `dev/dri/renderD128`.
    pub device_file: Option<String>,
    /// The override that is set for it.
    pub overridden: Option<Override>,
    /// Whether HIP shows it to programs.
    pub visibility: Visibility,
    sramecc: Option<bool>,
    unique_id: Option<u64>,
}

/// Whether HIP shows a GPU to programs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Visibility {
    /// It does, as this device; and ROCr shows the GPU to HIP at this position.
    #[allow(missing_docs)]
    Shown { device: usize, rocr_position: usize },
    /// This variable leaves it out.
    HiddenBy(&'static str),
    /// Its device file is missing or filtered, as this message says, while another GPU's is not.
    NotGiven(String),
}

/// Why no kernel can run on a GPU for some target.
#[derive(Debug, Clone)]
pub enum GpuError {
    /// The machine has no GPU with that processor.
    Absent(Error),
    /// It has one, but the user cannot open it, has hidden it, or has it set otherwise.
    Unusable(Error),
    /// One should work, and the runtime fails on it.
    Failed(Error),
}

impl From<GpuError> for Error {
    fn from(error: GpuError) -> Self {
        let (GpuError::Absent(error) | GpuError::Unusable(error) | GpuError::Failed(error)) = error;
        error
    }
}

impl HostGpu {
    /// The processor that the runtime reports.
    pub fn taken_for(&self) -> &str {
        let other = self.overridden.as_ref().and_then(|set| set.processor.as_deref());
        other.unwrap_or(&self.processor)
    }

    /// Whether HIP shows it to a user who may open it.
    pub fn is_shown(&self) -> bool {
        matches!(self.visibility, Visibility::Shown { .. })
    }

    /// Whether ECC of its SRAM is on, if the kernel or the settings say.
    pub fn sramecc(&self) -> Option<bool> {
        self.sramecc
    }
}

impl Machine {
    /// Looks at the system below `root`, which is `/` for this one.
    pub fn read(root: &Path, settings: RuntimeSettings) -> Self {
        let nodes = topology::nodes(root);
        let mut gpus = Vec::new();
        let mut closed = None;
        for (runtime_node, node) in nodes.into_iter().enumerate() {
            gpus.extend(HostGpu::new(node, runtime_node, &settings));
        }
        for gpu in &mut gpus {
            let Some(file) = &gpu.device_file else { continue };
            match open(root, file) {
                Ok(()) => {}
                Err(error) if is_not_given(&error) => {
                    gpu.visibility = Visibility::NotGiven(cannot_open(file, &error));
                }
                // Any other error ends the runtime's search, whichever GPU is wanted.
                Err(error) => closed = closed.or(Some(cannot_open(file, &error))),
            }
        }
        if !gpus.is_empty()
            && let Err(error) = open(root, "dev/kfd")
        {
            closed = Some(cannot_open("dev/kfd", &error));
        }
        // With no GPU given, as in a container that only builds, all are judged as if they were.
        if !gpus.iter().any(HostGpu::is_shown) {
            for gpu in &mut gpus {
                if let Visibility::NotGiven(why) = std::mem::replace(&mut gpu.visibility, SHOWN) {
                    closed = closed.or(Some(why));
                }
            }
        }
        number_nodes(&mut gpus, &settings);
        // The kernel chooses xnack for all of a process's GPUs, whichever of them it goes on to use.
        let xnack = xnack_of(&gpus, &settings, topology::noretry(root));
        choose_visible(&mut gpus, &settings);
        Self { root: root.to_owned(), settings, gpus, xnack, closed }
    }

    /// Every GPU in the topology, in its order.
    pub fn gpus(&self) -> &[HostGpu] {
        &self.gpus
    }

    /// The settings that it was read under.
    pub fn settings(&self) -> &RuntimeSettings {
        &self.settings
    }

    /// Whether xnack is on, for those of its GPUs that have it.
    pub fn xnack(&self) -> bool {
        self.xnack
    }

    /// The kernel's GPU driver.
    pub fn driver(&self) -> String {
        topology::driver(&self.root)
    }

    /// The GPUs on which this user can run code for `target`, in HIP's order. There is at least one.
    pub fn find(&self, target: &TargetId) -> Result<Vec<&HostGpu>, GpuError> {
        let name = &target.processor().name;
        let is_kind = |gpu: &&HostGpu| gpu.taken_for() == name || gpu.processor == *name;
        let mut usable = Vec::new();
        let mut obstacles = Vec::new();
        for gpu in self.gpus.iter().filter(is_kind) {
            match self.obstacle(gpu, target) {
                Some(obstacle) => obstacles.push(obstacle),
                None => usable.push(gpu),
            }
        }
        if !usable.is_empty() {
            usable.sort_by_key(|gpu| gpu.positions());
            return Ok(usable);
        }
        if let Some((why, hint)) = obstacles.into_iter().next() {
            let headline = format!("this machine's {name} cannot run code for {target}: {why}");
            return Err(GpuError::Unusable(Error::failed(headline).hint(hint)));
        }
        let others = Vec::from_iter(self.gpus.iter().map(|gpu| gpu.processor.as_str()));
        let reason = match others[..] {
            [] => "the kernel's KFD topology lists no GPU".to_owned(),
            _ => format!("it has {}", others.join(", ")),
        };
        let error = Error::failed(format!("this machine has no {target} GPU")).reason(reason);
        Err(GpuError::Absent(error.hint("use the simulator, which needs none")))
    }

    /// The variables under which a program sees `gpus`, which [`Self::find`] gave, and no other.
    ///
    /// Programs use HIP's first device. And HIP loads none of a program's own kernels if it shows a
    /// GPU that the program has no code for.
    pub fn variables_for(&self, gpus: &[&HostGpu]) -> BTreeMap<String, String> {
        let positions = gpus.iter().filter_map(|gpu| gpu.positions());
        let list = Vec::from_iter(positions.map(|(_, rocr_position)| rocr_position.to_string()));
        let mut variables = self.settings.variables().clone();
        variables.insert(HIP_DEVICES.to_owned(), list.join(","));
        variables
    }

    /// Why `gpu` cannot run code for `target`, and what to do.
    fn obstacle(&self, gpu: &HostGpu, target: &TargetId) -> Option<(String, String)> {
        const ASK_DOCTOR: &str = "`rocsmith doctor` gives the command that mends it";
        if let Some(why) = &self.closed {
            return Some((why.clone(), ASK_DOCTOR.to_owned()));
        }
        match &gpu.visibility {
            Visibility::Shown { .. } => {}
            Visibility::NotGiven(why) => return Some((why.clone(), ASK_DOCTOR.to_owned())),
            Visibility::HiddenBy(variable) => {
                let value = self.settings.get(variable).unwrap_or_default();
                return Some((format!("{variable}={value} hides it"), format!("unset {variable}")));
            }
        }
        let taken_for = gpu.taken_for();
        if taken_for != target.processor().name
            && let Some(Override { variable, value, .. }) = &gpu.overridden
        {
            let why = format!("{variable}={value} has ROCm take it for {taken_for}");
            return Some((why, format!("unset {variable}")));
        }
        feature_mismatch(target, Some(self.xnack), gpu.sramecc)
    }
}

/// Until [`choose_visible`] has numbered the GPUs.
const SHOWN: Visibility = Visibility::Shown { device: 0, rocr_position: 0 };

impl HostGpu {
    fn new(node: Node, runtime_node: usize, settings: &RuntimeSettings) -> Option<Self> {
        Some(Self {
            processor: node.processor?,
            node: node.number,
            runtime_node,
            device_file: node.render_minor.map(|minor| format!("dev/dri/renderD{minor}")),
            overridden: None,
            visibility: SHOWN,
            sramecc: settings.switch("HSA_ENABLE_SRAMECC").or(node.sramecc),
            unique_id: node.unique_id,
        })
    }

    fn positions(&self) -> Option<(usize, usize)> {
        match self.visibility {
            Visibility::Shown { device, rocr_position } => Some((device, rocr_position)),
            _ => None,
        }
    }
}

/// The first setting of `target` that a GPU with these settings lacks, and what to do.
pub(super) fn feature_mismatch(
    target: &TargetId,
    xnack: Option<bool>,
    sramecc: Option<bool>,
) -> Option<(String, String)> {
    let word = |on| if on { "on" } else { "off" };
    if let Some((wanted, actual)) = target.xnack().zip(xnack)
        && wanted != actual
    {
        let hint = format!(
            "leave xnack out of the target, or set HSA_XNACK={} if the GPU and its driver allow that",
            u8::from(wanted)
        );
        return Some((format!("its xnack is {}", word(actual)), hint));
    }
    let (wanted, actual) = target.sramecc().zip(sramecc)?;
    let hint = "leave sramecc out of the target: such code runs with either setting";
    (wanted != actual).then(|| (format!("its sramecc is {}", word(actual)), hint.to_owned()))
}

/// Only opening a device takes access lists and a container's device filter into account.
fn open(root: &Path, file: &str) -> io::Result<()> {
    OpenOptions::new().read(true).write(true).open(root.join(file)).map(drop)
}

/// Whether the runtime passes over a GPU whose device file gives `error`.
fn is_not_given(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::NotFound || error.raw_os_error() == Some(EPERM)
}

fn cannot_open(file: &str, error: &io::Error) -> String {
    format!("you cannot open /{file}: {error}")
}

/// Closes the gaps that GPUs which were not given leave, and finds each other one's override.
fn number_nodes(gpus: &mut [HostGpu], settings: &RuntimeSettings) {
    let mut gaps = 0;
    for gpu in gpus {
        if gpu.is_shown() {
            gpu.runtime_node -= gaps;
            gpu.overridden = settings.override_for(gpu.runtime_node);
        } else {
            gaps += 1;
        }
    }
}

/// Applies ROCr's list of devices, and then HIP's to what is left.
fn choose_visible(gpus: &mut [HostGpu], settings: &RuntimeSettings) {
    let mut given = Vec::from_iter(gpus.iter_mut().filter(|gpu| gpu.is_shown()));
    let by_rocr = settings.shown_by_rocr(&Vec::from_iter(given.iter().map(|gpu| gpu.unique_id)));
    let unique_ids = Vec::from_iter(by_rocr.iter().map(|&position| given[position].unique_id));
    let by_hip = settings.shown_by_hip(&unique_ids);
    for gpu in &mut given {
        gpu.visibility = Visibility::HiddenBy(ROCR_DEVICES);
    }
    for (rocr_position, &position) in by_rocr.iter().enumerate() {
        given[position].visibility = match by_hip.iter().position(|&shown| shown == rocr_position) {
            Some(device) => Visibility::Shown { device, rocr_position },
            None => Visibility::HiddenBy(settings.hip_devices_variable().unwrap_or(HIP_DEVICES)),
        };
    }
}

/// The kernel turns xnack on for a process only if that suits every GPU from generation 9 on.
fn xnack_of(gpus: &[HostGpu], settings: &RuntimeSettings, noretry: Option<bool>) -> bool {
    let asked = settings.switch("HSA_XNACK");
    let suits = |gpu: &HostGpu| {
        let name = gpu.processor.as_str();
        if name.starts_with("gfx7") || name.starts_with("gfx8") {
            return true;
        }
        if asked == Some(true) && XNACK_FOR_EACH_PROCESS.contains(&name) {
            return true;
        }
        let retries = noretry.map_or(RETRY_BY_DEFAULT.contains(&name), |noretry| !noretry);
        name.starts_with("gfx9") && retries
    };
    asked != Some(false) && gpus.iter().filter(|gpu| gpu.is_shown()).all(suits)
}

#[cfg(test)]
mod tests;
