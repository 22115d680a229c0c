//! The kernels that add up the parts of a split K.

use std::collections::BTreeSet;

use rocsmith_diagnostic::Result;
use rocsmith_formats::tensile::{Batching, Call, DataType, Loader};

use crate::kernel::Kernel;
use crate::kernel::definition::{Definition, cxx_batching, cxx_type};
use crate::solution::solution;

/// An instance of `kernels/reduce.hpp`, under the name that rocBLAS launches.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Helper {
    name: String,
    output: DataType,
    compute: DataType,
    batching: Batching,
}

impl Helper {
    /// All that `loader` may launch after `kernels`.
    pub(crate) fn all_for<'a>(
        loader: Loader,
        kernels: impl Iterator<Item = &'a Kernel>,
    ) -> Result<BTreeSet<Self>> {
        let mut all = BTreeSet::new();
        let mut seen = BTreeSet::new();
        for kernel in kernels {
            let problem = kernel.problem;
            if kernel.parts == 1 || !seen.insert((problem, kernel.parts)) {
                continue;
            }
            let solution = solution(kernel, 0);
            // The name goes by the size of D for each compute unit, so one count of those will do.
            for columns in (0..12).map(|power| 1 << power) {
                let launches =
                    loader.launches(&solution, &Call::new(problem, [2, columns, 1], 1), 1)?;
                all.extend(launches.into_iter().filter(|launch| launch.helper).map(|launch| {
                    Self {
                        name: launch.kernel,
                        output: problem.types.output,
                        compute: problem.types.compute(),
                        batching: problem.batching,
                    }
                }));
            }
        }
        Ok(all)
    }

    /// The line of C++ that defines it.
    pub(crate) fn definition(&self) -> Definition {
        let [output, compute] = [self.output, self.compute].map(cxx_type);
        let name = &self.name;
        let batch = cxx_batching(self.batching);
        // Under that name, rocBLAS starts a thread for every two elements.
        let width = if name.contains("_VW2") { 2 } else { 1 };
        let template = format!("Reduce<{output}, {compute}, {batch}, {width}>");
        Definition::of_helper(format!("ROCSMITH_REDUCE({name}, {template})\n"))
    }
}
