//! The kernels that hipBLASLt launches after a GEMM's, under the names that it asks for.

use std::collections::BTreeSet;

use rocsmith_gemm::Definition;

use super::kinds::{Form, cxx_type};
use super::solution::{Kind, PARTS_AT_ONCE};
use crate::launch::RowSums;
use crate::numbers::DataType;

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

fn finishers_of_parts(Kind { types, form, .. }: Kind) -> Vec<String> {
    let [output, compute] = [types.d, types.compute()].map(cxx_type);
    let [d, sums] = [types.d, types.compute()].map(DataType::letters);
    let mut biases = Vec::new();
    for bias in types.bias_types() {
        biases.push((format!("_Bias{}", bias.letters()), *bias));
    }
    let scales = match form {
        _ if biases.is_empty() => "",
        Form::VectorScales => "_ScaleABVec_ScaleCD",
        _ => "_ScaleAB_ScaleCD",
    };
    if biases.is_empty() {
        biases.push((String::new(), DataType::Float));
    }
    let mut lines = Vec::new();
    for (named_bias, bias) in biases {
        for width in [1, 2, 4] {
            lines.push(format!(
                "ROCSMITH_REDUCE(Cijk_{sums}{d}{named_bias}_HA{sums}{scales}_ScaleAlphaVec_\
                 PostGSU{PARTS_AT_ONCE}_VW{width}, \
                 FinishParts<{output}, {compute}, Form::{form:?}, BiasType({}), {width}>)\n",
                bias.number()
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
