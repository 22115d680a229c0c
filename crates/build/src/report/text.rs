//! A report's summary for the terminal.

use std::collections::BTreeMap;
use std::fmt;

use rocsmith_catalog::Defect;
use rocsmith_kernel_check::{SmokeResult, TENSILE_LIMITS};

use super::{Contents, Report, Toolchain};
use crate::{Step, Verification};

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let versions =
            self.stack.versions.iter().map(|(name, version)| format!("{name} {version}"));
        let versions = versions.collect::<Vec<_>>().join(", ");
        writeln!(f, "  stack      {}: {versions}", self.stack.name)?;
        if !self.stack.borrowed.is_empty() {
            let loans = self.stack.borrowed.iter().map(|(name, it)| format!("{name} from {it}"));
            writeln!(f, "  borrowed   {}", Vec::from_iter(loans).join(", "))?;
        }
        if let Some(Toolchain { prefix, device_libs, .. }) = &self.stack.toolchain {
            writeln!(f, "  toolchain  {prefix}, which no lock pins")?;
            if let Some(folder) = device_libs {
                writeln!(f, "  bitcode    the device libraries that are installed in {folder}")?;
            }
        }
        for (name, path) in &self.stack.local_sources {
            writeln!(f, "  source     {name} from {path}, taken to be the stack's version")?;
        }
        for (name, version) in &self.stack.sources {
            if self.stack.versions.get(name) != Some(version) {
                writeln!(f, "  source     {name} {version}, in place of the stack's version")?;
            }
        }
        for patch in &self.patches {
            writeln!(f, "  patch      {}", patch.id)?;
        }
        let Contents { files, bytes, package, from, kernels_compiled_now, .. } = &self.library;
        write!(f, "  library    {files} files, {:.1} MB; ", *bytes as f64 / 1e6)?;
        match (package, from) {
            (Some(it), _) => writeln!(f, "AMD's kernels from {it}, not built from source")?,
            (_, Some(it)) => writeln!(f, "cut out of {it}, not built from source")?,
            _ => writeln!(f, "{kernels_compiled_now} kernels compiled in this run")?,
        }
        for (reason, count) in solutions_by_reason(&self.library.removed_defects) {
            writeln!(f, "  removed    {count} solutions with a known defect: {reason}")?;
        }
        if let Some(layout) = self.library.layout {
            let warning =
                if self.library.loadable { "" } else { "; the stack's rocBLAS cannot load it" };
            writeln!(f, "  layout     {layout}, for rocBLAS {}{warning}", self.stack.loader)?;
        }
        write!(f, "{}", self.tuning)?;
        if let Some(isolation) = self.isolation {
            writeln!(f, "  sandbox    {isolation}")?;
        }
        write!(f, "{}", self.verification)?;
        if !self.members.is_empty() {
            let names = Vec::from_iter(self.members.keys().map(String::as_str)).join(", ");
            writeln!(f, "  members    passed: {names}")?;
        }
        for caveat in self.caveats() {
            writeln!(f, "  warning    {caveat}")?;
        }
        Ok(())
    }
}

impl fmt::Display for Verification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let smoke = |run: &SmokeResult| {
            let SmokeResult { kernels_run, kernels, cases, .. } = run;
            let helpers = match run.helpers_run.len() {
                0 => String::new(),
                count => format!(" and {count} helper kernels"),
            };
            format!(
                "{kernels_run} of {kernels} kernels{helpers} agree with the CPU in {cases} cases"
            )
        };
        self.checks.line(f, "static", |it| {
            format!(
                "{} problem types, {} kernels, {} table rows",
                it.problem_types, it.kernels, it.rows
            )
        })?;
        if let Step::Passed(inventory) = &self.checks {
            // Any other defect is a finding.
            let harmless = inventory.known_defects.iter().filter(|defect| defect.harmless);
            for (reason, count) in solutions_by_reason(harmless) {
                writeln!(f, "  warning    {count} solutions have a harmless defect: {reason}")?;
            }
            if inventory.has_tensile_kernels {
                writeln!(f, "  limits     {TENSILE_LIMITS}")?;
            }
            if let count @ 1.. = inventory.unchecked_files.len() {
                writeln!(
                    f,
                    "  warning    solutions in 8-bit floats or xf32, in {count} files, are there, and are not checked further"
                )?;
            }
        }
        self.simulated.line(f, "simulated", smoke)?;
        if let Step::Passed(SmokeResult { half_hazards, .. }) = &self.simulated
            && !half_hazards.is_empty()
        {
            let hazard =
                "use half a register while a load fills the other, which gfx11 can get wrong";
            writeln!(f, "  warning    {} kernels {hazard}", half_hazards.len())?;
        }
        if let Step::Passed(run) = &self.simulated {
            for name in &run.unconfirmed_instructions {
                let why = "no code of AMD's has checked the simulator's lane layout for it";
                writeln!(f, "  warning    {name} is unconfirmed: {why}")?;
            }
        }
        let gpu = self.gpu.as_deref().unwrap_or_default();
        self.hardware.line(f, "hardware", |run| format!("{}, on {gpu}", smoke(run)))
    }
}

/// How many solutions of `defects` have each reason.
fn solutions_by_reason<'a>(
    defects: impl IntoIterator<Item = &'a Defect>,
) -> BTreeMap<&'a str, usize> {
    let mut counts = BTreeMap::new();
    for defect in defects {
        *counts.entry(defect.reason.as_str()).or_default() += defect.solutions.len();
    }
    counts
}

impl<T> Step<T> {
    fn line(
        &self,
        f: &mut fmt::Formatter<'_>,
        name: &str,
        describe: impl Fn(&T) -> String,
    ) -> fmt::Result {
        match self {
            Self::Passed(result) => writeln!(f, "  {name:<11}passed: {}", describe(result)),
            Self::Skipped { reason } => writeln!(f, "  {name:<11}skipped: {reason}"),
        }
    }
}
