//! One kernel with its parts of K and its band: its C++, and how it is described to hipBLASLt.

use rocsmith_catalog::Processor;
use rocsmith_formats::tensile::Op;
use rocsmith_gemm::{Definition, Tiling};
use serde_json::{Value, json};

use super::kinds::{Form, Types, cxx_type};
use crate::numbers::DataType;

/// The GPUs that hipBLASLt 1.2 knows by name. It refuses a table that names any other.
const KNOWN_GPUS: [&str; 12] = [
    "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150",
    "gfx1151", "gfx1200", "gfx1201",
];
/// The name of a helper kernel has this or the count of parts, whichever is less. So there is one name.
pub(super) const PARTS_AT_ONCE: u32 = 2;
/// On gfx12 a kernel gets 16 bits of its workgroup's y and z.
const SMALL_GRID_SIDE: u32 = 1 << 16;

/// The calls that one size table is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Kind {
    pub types: Types,
    pub ops: [Op; 2],
    pub form: Form,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Solution {
    pub kind: Kind,
    pub tiling: Tiling,
    pub parts: u32,
    pub band: i32,
}

pub(super) fn condition(kind: &str, value: impl Into<Value>) -> Value {
    json!({ "type": kind, "value": value.into() })
}

/// That M, N or the count of batches, by `index`, is below `limit`.
pub(super) fn size_below(index: u32, limit: u32) -> Value {
    json!({ "type": "SizeLessThan", "index": index, "value": limit })
}

/// hipBLASLt takes it for granted that the outer condition is `AMDGPU`, and crashes on any other.
pub(super) fn is_gpu(gpu: &Processor) -> Value {
    let inner = match KNOWN_GPUS.contains(&&*gpu.name) {
        true => condition("Processor", &*gpu.name),
        false => json!({ "type": "TruePred" }),
    };
    condition("AMDGPU", inner)
}

impl Types {
    pub(super) fn condition(self) -> Value {
        condition("TypesEqual", json!([self.a, self.b, self.d, self.d, self.multiplied_in()]))
    }
}

impl Kind {
    fn has_scales(self) -> bool {
        self.types.compute() == DataType::Float && self.form != Form::Grouped
    }

    fn scales_of_factors(self) -> &'static str {
        match self.form {
            Form::VectorScales => "Vector",
            _ if self.has_scales() => "Scalar",
            _ => "",
        }
    }

    fn activations(self) -> &'static [&'static str] {
        match self.form {
            Form::ActivationGradient => &["Dgelu"],
            Form::BiasGradientOfA | Form::BiasGradientOfB => &["None"],
            _ if self.types.compute() != DataType::Float => &["None", "Relu", "Clamp"],
            _ => &["None", "Gelu", "Relu", "Sigmoid", "Silu", "Clamp"],
        }
    }

    /// It decides the arguments that a kernel gets, as `kernels/hipblaslt/arguments.hpp` has them.
    pub(super) fn problem_type(self) -> Value {
        let Self { types, ops, form } = self;
        let compute = types.compute();
        json!({
            "operationIdentifier": Op::identifier(ops),
            "transA": ops[0] != Op::N,
            "transB": ops[1] != Op::N,
            "computeInputType": types.multiplied_in(),
            "aType": types.a,
            "bType": types.b,
            "cType": types.d,
            "dType": types.d,
            "eType": types.d,
            "computeType": compute,
            "highPrecisionAccumulate": types.a != compute,
            "f32XdlMathOp": "Float",
            "useBeta": true,
            "useBias": u32::from(!types.bias_types().is_empty()),
            "biasSrcWhiteList": [form.gradient_source().unwrap_or(3)],
            "biasDataTypeWhiteList": types.bias_types(),
            "useE": form.has_e(),
            "useGradient": form.gradient_source().is_some(),
            "useScaleAB": self.scales_of_factors(),
            "useScaleCD": self.has_scales(),
            "useScaleAlphaVec": 1,
            "activationType": "Hipblaslt_all",
            "activationArgLength": 2,
            "activationComputeDataType": compute,
            "activationNoGuard": false,
            "outputAmaxD": form == Form::Amax,
            "groupedGemm": form == Form::Grouped,
            "supportDeviceUserArguments": true,
            "stridedBatched": true,
            "useInitialStridesAB": false,
            "useInitialStridesCD": false,
            "sparse": 0,
            "swizzleTensorA": false,
            "swizzleTensorB": false,
        })
    }

    /// Each field of the problem type is held against the call, so that no other call gets a kernel.
    fn conditions(self) -> Vec<Value> {
        let problem = self.problem_type();
        let mut all = vec![self.types.condition()];
        for (kind, field) in [
            ("OperationIdentifierEqual", "operationIdentifier"),
            ("HighPrecisionAccumulate", "highPrecisionAccumulate"),
            ("F32XdlMathOp", "f32XdlMathOp"),
            ("UseBias", "useBias"),
            ("BiasSrcWhiteList", "biasSrcWhiteList"),
            ("BiasDataTypeWhiteList", "biasDataTypeWhiteList"),
            ("UseE", "useE"),
            ("DataTypeE", "eType"),
            ("UseGradient", "useGradient"),
            ("UseScaleAB", "useScaleAB"),
            ("UseScaleCD", "useScaleCD"),
            ("UseScaleAlphaVec", "useScaleAlphaVec"),
            ("Activation", "activationType"),
            ("ActivationComputeType", "activationComputeDataType"),
            ("ActivationNoGuard", "activationNoGuard"),
            ("AmaxDCheck", "outputAmaxD"),
            ("GroupedGemm", "groupedGemm"),
            ("StridedBatched", "stridedBatched"),
            ("Sparse", "sparse"),
            ("SwizzleTensorA", "swizzleTensorA"),
            ("SwizzleTensorB", "swizzleTensorB"),
        ] {
            all.push(condition(kind, problem[field].clone()));
        }
        all.push(condition("ActivationEnumWhiteList", self.activations()));
        // hipBLASLt does not say what the gradient of a bias is over several batches.
        if self.form.gradient_source().is_some() {
            all.push(condition("Or", vec![size_below(2, 2), condition("UseBias", 0)]));
        }
        all
    }
}

impl Solution {
    pub(super) fn kernel_name(&self) -> String {
        let Kind { types, ops, form } = self.kind;
        let identifier = Op::identifier(ops);
        let indices =
            identifier.trim_start_matches("Contraction_l_").trim_end_matches("_Cijk_Dijk");
        format!("Cijk_{indices}_{}_{form:?}{}", types.letters(), self.tiling.name())
    }

    pub(super) fn definition(&self) -> Definition {
        let Kind { types, ops: [op_a, op_b], form } = self.kind;
        let [a, b, d, compute] = [types.a, types.b, types.d, types.compute()].map(cxx_type);
        // 8-bit floats are moved as plain bytes.
        let input = if types.a.bytes() == 1 { "i8" } else { a };
        let start =
            format!("Matmul<{input}, {d}, {compute}, Op::{op_a:?}, Op::{op_b:?}, Form::{form:?}");
        self.tiling.definition(&self.kernel_name(), &start, types.is_float8().then_some([a, b]))
    }

    /// As a table has it.
    pub(super) fn description(&self, index: u32, gpu: &Processor) -> Value {
        let kernel = self.kernel_name();
        let conditions = [self.kind.conditions(), self.limits(gpu)].concat();
        json!({
            "name": format!("{kernel}_GSU{}_WGM{}", self.parts, self.band),
            "kernelName": kernel,
            "index": index,
            "libraryLogicIndex": index,
            "problemType": self.kind.problem_type(),
            "hardwarePredicate": is_gpu(gpu),
            "problemPredicate": condition("And", conditions),
            "taskPredicate": { "type": "WorkspaceCheck" },
            "sizeMapping": self.size_mapping(gpu),
            "internalArgsSupport": {
                "version": 2,
                "gsu": self.kind.form.splits_k(),
                "wgm": true,
                "staggerU": false,
                "useUniversalArgs": true,
                "useSFC": false,
            },
            "debugKernel": false,
            "ideals": {},
            "linearModel": {},
        })
    }

    /// The sizes that its offsets and its grid can hold.
    fn limits(&self, gpu: &Processor) -> Vec<Value> {
        let mapping = self.tiling.size_mapping();
        let [tile_m, tile_n, _] = mapping.macro_tile;
        let [columns_a, columns_b] = self.tiling.columns_spanned();
        // hipBLASLt adds the shift to the span, and holds that below 4 GiB.
        let two_gib = (1_u64 << 31) / self.kind.types.a.bytes() as u64;
        let spans = json!({
            "DUorMT0": columns_a,
            "DUorMT1": columns_b,
            "ShiftPtrElemA": two_gib,
            "ShiftPtrElemB": two_gib,
        });
        // It allows 2^24 workgroups, and a grid has fewer than 2^32 threads.
        let weight = self.parts * mapping.threads().div_ceil(128);
        let mut all = vec![
            condition("BufferLoadOffsetLimitCheck", spans),
            json!({ "type": "WorkgroupNumberCheck", "index": 0, "value": [tile_m, tile_n, weight] }),
        ];
        if gpu.generation == 12 {
            all.push(size_below(1, (SMALL_GRID_SIDE - 1) / self.parts * tile_n));
            all.push(size_below(2, SMALL_GRID_SIDE));
        }
        all
    }

    fn size_mapping(&self, gpu: &Processor) -> Value {
        let mapping = self.tiling.size_mapping();
        let sum_bytes = self.kind.types.compute().bytes();
        let copies_d = self.kind.form == Form::ActivationGradient;
        let used = json!({
            "workGroup": mapping.work_group,
            "waveNum": mapping.threads().div_ceil(gpu.default_wave_size),
            "macroTile": mapping.macro_tile,
            "threadTile": mapping.thread_tile,
            "depthU": mapping.depth_u,
            "globalSplitU": self.parts,
            "globalSplitUPGR": PARTS_AT_ONCE,
            // Each part has a buffer, and a helper kernel adds them up.
            "globalAccumulation": 2,
            "workspaceSizePerElemC": sum_bytes,
            "workspaceSizePerElemBias": if copies_d { sum_bytes } else { 0 },
            "workGroupMapping": self.band,
            "activationFused": true,
        });
        // hipBLASLt requires these, which describe what only AMD's kernels do.
        let mut all = json!({
            "matrixInstruction": [0, 0, 0, 0],
            "grvwA": 1,
            "grvwB": 1,
            "gwvwC": 1,
            "gwvwD": 1,
            "staggerU": 0,
            "staggerUMapping": 0,
            "staggerStrideShift": 0,
            "packBatchDims": 0,
            "magicDivAlg": 2,
            "streamK": 0,
            "streamKAtomic": 0,
            "sourceKernel": false,
            "CustomKernelName": "",
            "workGroupMappingXCC": 1,
            "workGroupMappingXCCGroup": -1,
            "globalSplitUCoalesced": false,
            "globalSplitUWorkGroupMappingRoundRobin": false,
            "CUOccupancy": 1,
            "PrefetchGlobalRead": 1,
            "MathClocksUnrolledLoop": 0,
            "synchronizerSizePerWG": 0,
            "nonTemporalA": 0,
            "nonTemporalB": 0,
        });
        for (name, value) in used.as_object().into_iter().flatten() {
            all[name] = value.clone();
        }
        all
    }
}
