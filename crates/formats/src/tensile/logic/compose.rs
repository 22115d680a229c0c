//! Makes a logic file from nothing but a problem type and the shapes of its solutions.

use rocsmith_diagnostic::Result;

use super::document::Document;
use super::own::OwnParameters;
use super::tuning::{MatrixTile, Tuning};
use crate::tensile::data_type::DataType;
use crate::tensile::problem::{Alternate, Batching, Op, ProblemType};

impl Document {
    /// A file called `name` with these solutions for `processor`, and an empty size table.
    pub fn compose(
        name: &str,
        processor: &str,
        problem: ProblemType,
        alternate: Alternate,
        tunings: &[Tuning],
    ) -> Result<Self> {
        let solutions = Vec::from_iter(tunings.iter().map(solution)).join(",\n  ");
        let text = format!(
            "- {{MinimumRequiredVersion: 4.35.0}}\n- rocsmith\n- {processor}\n- []\n- {}\n\
             - [{solutions}]\n- [2, 3, 0, 1]\n- []\n- null\n",
            problem_type(problem, alternate),
        );
        Self::parse(name, text.as_bytes())
    }
}

fn problem_type(
    ProblemType { types, ops: [a, b], batching }: ProblemType,
    alternate: Alternate,
) -> String {
    let is_xf32 = types.input == DataType::XFloat32;
    let mut fields = vec![
        "OperationType: GEMM, Batched: true, UseBeta: true, NumIndicesC: 3".to_owned(),
        format!("DataType: {}", if is_xf32 { DataType::Float } else { types.input }.number()),
        format!("DestDataType: {}", types.output.number()),
        format!("ComputeDataType: {}", types.compute().number()),
        format!("HighPrecisionAccumulate: {}", types.high_precision),
        format!("TransposeA: {}, TransposeB: {}", a != Op::N, b != Op::N),
        format!("ComplexConjugateA: {}, ComplexConjugateB: {}", a == Op::C, b == Op::C),
        format!("IndexAssignmentsA: {:?}", if a == Op::N { [0, 3, 2] } else { [3, 0, 2] }),
        format!("IndexAssignmentsB: {:?}", if b == Op::N { [3, 1, 2] } else { [1, 3, 2] }),
        format!("StridedBatched: {}", batching == Batching::Strided),
        format!("Fp16AltImpl: {}", alternate != Alternate::Off),
        format!("Fp16AltImplRound: {}", alternate == Alternate::Round),
    ];
    if types.input.needs_cdna3() {
        fields.push(format!("F32XdlMathOp: {}", types.input.f32_math().number()));
        fields.push(format!("StochasticRounding: {}", types.stochastic_rounding));
    }
    format!("{{{}}}", fields.join(", "))
}

fn solution(tuning: &Tuning) -> String {
    let Tuning { macro_tile: [m, n], depth, workgroup, thread_tile, .. } = tuning;
    let mut fields = vec![
        format!("MacroTile0: {m}, MacroTile1: {n}, DepthU: {depth}"),
        format!("WorkGroup: {workgroup:?}, ThreadTile: {thread_tile:?}"),
        format!("WorkGroupMapping: {}, GlobalSplitU: {}", tuning.workgroup_mapping, tuning.split_k),
    ];
    if let Some(MatrixTile { instruction, waves, blocks }) = tuning.matrix {
        fields.push(format!(
            "MatrixInstruction: {instruction:?}, MIWaveGroup: {waves:?}, MIWaveTile: {blocks:?}"
        ));
    }
    if let Some(OwnParameters { main_loop, cu_mode, padding }) = tuning.own {
        fields.push(format!(
            "RocsmithLoop: {main_loop}, RocsmithCuMode: {cu_mode}, RocsmithPadding: {padding}"
        ));
    }
    fields.extend(tuning.scope.assertions());
    format!("{{{}}}", fields.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tensile::{Loader, Logic, MainLoop, Scope, TunedSize, Variant};

    #[test]
    fn every_problem_type_and_every_parameter_is_read_back() {
        let tuning = Tuning {
            line: 0,
            macro_tile: [128, 64],
            depth: 32,
            workgroup: [64, 2, 2],
            thread_tile: [4, 8],
            matrix: Some(MatrixTile {
                instruction: [16, 16, 16, 1],
                waves: [4, 1],
                blocks: [2, 4],
            }),
            workgroup_mapping: -8,
            split_k: 4,
            scope: Scope::of_batches(5..=9),
            lds_elements: None,
            alternate: Alternate::Off,
            own: Some(OwnParameters { main_loop: MainLoop::OneBuffer, cu_mode: true, padding: 32 }),
        };
        let tunings = [tuning];
        let usual = ProblemType::all();
        for problem in Loader::V6_4.cdna3_problem_types(&usual).into_iter().chain(usual) {
            let document = Document::compose("a", "gfx1100", problem, Alternate::Off, &tunings);
            let rows = vec![TunedSize::new([8; 3], 1, 0, 1.0)];
            let text = document.unwrap().with_table("gfx1100", Variant::default(), rows, true);
            let logic = Logic::parse("a", text.to_yaml().as_bytes()).unwrap();
            assert_eq!(logic.problem, problem);
            assert_eq!(Tuning { line: 0, ..logic.tunings[0].clone() }, tunings[0]);
        }
    }
}
