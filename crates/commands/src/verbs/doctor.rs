use clap::Args;
use rocsmith_audit::{DetectedGpu, Diagnosis, Problem};
use rocsmith_build::problem_types;
use rocsmith_diagnostic::Result;
use serde_json::json;

use crate::Context;
use crate::output::{Reply, listed};

#[derive(Args)]
pub(crate) struct Flags {
    /// The problem types that each GPU must be served; takes a list [default: all]
    #[arg(long, value_name = "TYPES")]
    types: Vec<String>,
}

impl Flags {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let root = context.root()?;
        let types = problem_types(&self.types)?;
        let diagnosis = Diagnosis::new(&context.catalog, root, &context.steering(), types)?;
        Ok(Reply::new(render(&diagnosis), json!(diagnosis)).failing(diagnosis.error()))
    }
}

fn render(diagnosis: &Diagnosis) -> String {
    let mut text = String::from_iter(diagnosis.gpus.iter().map(render_gpu));
    for (index, install) in diagnosis.installs.iter().enumerate() {
        let note = if index == 0 { "" } else { ", not checked; ROCM_PATH chooses it" };
        text += &format!("ROCm in {}{note}\n", install.prefix);
        text += &format!("  runtime      {}\n", listed(&install.runtime));
        text += &format!("  library      {}\n", listed(&install.libraries));
        text += &format!("  device-libs  {}\n", listed(&install.device_libraries));
    }
    for Problem { id, is_fault, message, command } in &diagnosis.problems {
        let kind = if *is_fault { "problem" } else { "warning" };
        text += &format!("{kind}: {message} [{id}]\n    {command}\n");
    }
    text
}

fn render_gpu(gpu: &DetectedGpu) -> String {
    let mut name = gpu.target.clone();
    if let Some(other) = &gpu.taken_for {
        name += &format!(", taken for {other}");
    }
    let verdict = match &gpu.library {
        _ if !gpu.visible => "not shown to programs, and not checked",
        Some(library) if gpu.served => &format!("served by {library}, going by static checks"),
        _ => "not served",
    };
    let mut text = format!("GPU at node {}: {name}: {verdict}\n", gpu.node);
    if let Some(folder) = &gpu.hipblaslt {
        text += &format!("  hipBLASLt is served by {folder}, going by static checks\n");
    }
    match gpu.gemm {
        Some("hipblaslt") => text += "  rocBLAS hands GEMM to hipBLASLt\n",
        Some(_) => text += "  rocBLAS runs GEMM with its own kernels\n",
        None => {}
    }
    if !gpu.missing.is_empty() {
        text += &format!("  programs will miss {}\n", listed(&gpu.missing));
    }
    text
}
