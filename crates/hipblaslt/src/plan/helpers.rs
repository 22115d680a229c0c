//! The kernels that hipBLASLt launches after a GEMM's, under the names that it asks for.

use std::collections::BTreeSet;

use rocsmith_gemm::Definition;

use super::kinds::{Form, cxx_type};
use super::solution::{Kind, PARTS_AT_ONCE};
use crate::launch::RowSums;
use crate::numbers::DataType;
use crate::tables::ProblemType;

/// All that may follow kernels of these `kinds`.
pub(super) fn helpers(kinds: impl Iterator<Item = Kind>) -> Vec<Definition> {
    let mut lines = BTreeSet::new();
    for kind in kinds {
        if kind.form.splits_k() {
            lines.extend(finishers_of_parts(kind));
        }
        if kind.form == Form::ActivationGradient {
            lines.extend(kind.types.bias_types().iter().flat_map(|bias| summers_of_rows(*bias)));
        }
    }
    lines.into_iter().map(Definition::of_helper).collect()
}

fn finishers_of_parts(kind: Kind) -> Vec<String> {
    let Kind { types, form, .. } = kind;
    let problem: ProblemType =
        serde_json::from_value(kind.problem_type()).expect("it has the fields of a table");
    let [output, compute] = [types.d, types.compute()].map(cxx_type);
    let biases = match types.bias_types() {
        [] => vec![None],
        all => all.iter().copied().map(Some).collect(),
    };
    let mut lines = Vec::new();
    for bias in biases {
        for width in [1, 2, 4] {
            lines.push(format!(
                "ROCSMITH_REDUCE({}, FinishParts<{output}, {compute}, Form::{form:?}, BiasType({}), {width}>)\n",
                problem.helper_name(bias, PARTS_AT_ONCE, width),
                bias.unwrap_or(DataType::Float).number()
            ));
        }
    }
    lines
}

fn summers_of_rows(bias: DataType) -> impl Iterator<Item = String> {
    RowSums::all(bias).map(move |RowSums { kernel, rows, threads }| {
        let bias = bias.number();
        format!("ROCSMITH_GEMM({kernel}, 1, SumRows<BiasType({bias}), {rows}, {threads}>)\n")
    })
}
