//! The part of the report that says what a library's tuning rests on.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use rocsmith_gemm::{Basis, Coverage, Origin, Parameters};
use serde::Serialize;

/// Why a modelled file is left out.
pub(crate) const MODELLED: &str = "it is modelled, not timed on a GPU; `--modelled` uses it";

#[derive(Debug, Clone, Serialize)]
pub(crate) struct TuningReport {
    pub summary: String,
    /// For each problem type, what the table rests on that serves it on any device and at any size.
    pub basis: BTreeMap<String, Basis>,
    /// For each problem type, whose logic file has that table.
    pub problem_types: BTreeMap<String, Origin>,
    pub logic_files: Vec<Coverage>,
    pub unused_logic_files: Vec<String>,
    pub left_out: Vec<LeftOut>,
    pub parameters: Option<Parameters>,
}

/// A logic file that a build does without.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct LeftOut {
    pub file: String,
    pub reason: &'static str,
}

impl fmt::Display for TuningReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "  tuning     {}", self.summary)?;
        let amended = self.logic_files.iter().filter(|file| file.tuning == Origin::Amd);
        let rows: usize = amended.map(|file| file.predicted_rows).sum();
        if rows > 0 {
            writeln!(
                f,
                "  predicted  {rows} sizes in AMD's tables get a kernel of rocsmith's choice, not timed"
            )?;
        }
        let special = self.logic_files.iter().filter(|file| !file.is_general());
        let variants = BTreeSet::from_iter(special.map(|file| match file.tuning {
            Origin::User => format!("{} (yours)", file.variant),
            _ => file.variant.clone(),
        }));
        if !variants.is_empty() {
            writeln!(f, "  variants   {}", Vec::from_iter(variants).join("; "))?;
        }
        let mut first = BTreeMap::new();
        for file in self.logic_files.iter().filter(|file| file.tuning == Origin::User) {
            let kind = (&file.problem_type, &file.variant, file.processor.is_some());
            let one = *first.entry(kind).or_insert(&file.file);
            let other = &file.file;
            if one != other {
                let remedy = "`logic merge` keeps the faster row of each size";
                writeln!(f, "  warning    {one} and {other} share one table; {remedy}")?;
            }
        }
        for file in self.logic_files.iter().filter(|file| file.modelled) {
            let name = &file.file;
            writeln!(f, "  modelled   {name} is ranked by a model, not timed")?;
        }
        for LeftOut { file, reason } in
            self.left_out.iter().filter(|skipped| skipped.reason == MODELLED)
        {
            writeln!(f, "  left out   {file}: {reason}")?;
        }
        let custom = self.logic_files.iter().flat_map(|file| &file.custom_kernels);
        for name in BTreeSet::from_iter(custom) {
            writeln!(f, "  custom     {name}, built from your source")?;
        }
        let replaced = self.logic_files.iter().flat_map(|file| &file.replaced_custom_kernels);
        for name in BTreeSet::from_iter(replaced) {
            writeln!(f, "  stand-in   a template of the same shape, for AMD's {name}")?;
        }
        Ok(())
    }
}
