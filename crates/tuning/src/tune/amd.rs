//! What AMD's logic files bring to the search for one problem type.

use std::collections::BTreeSet;

use rocsmith_catalog::Processor;
use rocsmith_formats::tensile::{Alternate, ProblemType, Variant};
use rocsmith_gemm::{
    Design, DeviceKind, LogicFile, chosen_solution, keep_measured, restyled, serving_tables,
    table_fingerprint,
};

use crate::search::Workbench;
use crate::size::Size;

pub(super) struct AmdTuning {
    /// Every solution that wins a row in any of its files.
    pub designs: BTreeSet<Design>,
    /// The tables that it measured on this GPU and that serve the device, in rocBLAS's order.
    measured: Vec<LogicFile>,
    /// Of the last of those, which takes any size.
    pub fingerprint: Option<String>,
    /// The devices that the first table in rocBLAS's order is for. A table of ours must be for the
    /// same ones, or rocBLAS would try AMD's before it.
    pub devices: Variant,
}

impl AmdTuning {
    pub(super) fn of(
        amds: &[LogicFile],
        problem: ProblemType,
        alternate: Alternate,
        bench: &Workbench<'_>,
    ) -> Self {
        let processor = bench.target.processor();
        let is_apu = bench.gpu.map_or(processor.device.integrated, |gpu| gpu.is_apu());
        let device = DeviceKind { units: bench.units(), is_apu };
        let is_of_kind = |file: &&LogicFile| {
            file.logic.problem == problem && file.logic.variant.alternate == alternate
        };
        let mut files = Vec::from_iter(amds.iter().filter(is_of_kind).cloned());
        let mut designs = BTreeSet::new();
        for logic in files.iter().map(|file| &file.logic) {
            let winners = BTreeSet::from_iter(logic.sizes.iter().map(|row| row.tuning));
            designs.extend(
                winners
                    .into_iter()
                    .filter_map(|at| restyled(problem, &logic.tunings[at], processor)),
            );
        }
        let first =
            serving_tables(&files, problem, device).first().map(|&at| files[at].logic.variant);
        let Variant { compute_units, apu, .. } = first.unwrap_or_default();
        let devices = Variant { compute_units, apu, ..Variant::default() };
        keep_measured(&mut files, problem, processor);
        let serving = serving_tables(&files, problem, device);
        let measured = Vec::from_iter(serving.into_iter().map(|position| files[position].clone()));
        Self {
            designs,
            devices,
            fingerprint: measured.last().and_then(table_fingerprint),
            measured,
        }
    }

    /// For each of `sizes`, the tile that the measured tables choose.
    pub(super) fn incumbents(&self, sizes: &[Size], processor: &Processor) -> Vec<Option<Design>> {
        let incumbent = |size: &Size| {
            self.measured.iter().find_map(|LogicFile { logic, .. }| {
                let chosen = chosen_solution(logic, size.sides(), size.batches())?;
                Some(restyled(logic.problem, chosen, processor))
            })?
        };
        sizes.iter().map(incumbent).collect()
    }
}
