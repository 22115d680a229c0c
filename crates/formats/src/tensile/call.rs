//! One GEMM, as rocBLAS hands it to Tensile.

use super::data_type::DataType;
use super::problem::{Alternate, Op, ProblemType};

/// Where a matrix is. Distances are in elements.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Matrix {
    /// The first batch, or the array of pointers to the batches.
    pub address: u64,
    /// Added to the address of each batch.
    pub offset: u64,
    /// Between columns.
    pub leading: u32,
    /// Between strided batches.
    pub batch_stride: u32,
}

/// D = alpha op(A) op(B) + beta C.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Call {
    /// The kind of GEMM.
    pub problem: ProblemType,
    /// M, N and K.
    pub size: [u32; 3],
    /// The batch count.
    pub batches: u32,
    /// A, B, C and D.
    pub matrices: [Matrix; 4],
    /// Alpha and beta, as bytes of the compute type.
    pub scalars: [Vec<u8>; 2],
    /// The address of [`workspace_bytes`](super::workspace_bytes) of scratch memory.
    pub workspace: u64,
    /// The caller's `fp16_alt_impl` flags.
    pub alternate: Alternate,
    /// Whether kernels may add to D atomically. `None` leaves that to the release of rocBLAS.
    pub atomics: Option<bool>,
}

impl Call {
    /// A call whose matrices have no padding and no addresses yet, with alpha and beta zero.
    pub fn new(problem: ProblemType, size: [u32; 3], batches: u32) -> Self {
        let zero = vec![0; problem.types.compute().bytes() as usize];
        let scalars = [zero.clone(), zero];
        let mut call = Self {
            problem,
            size,
            batches,
            matrices: [Matrix::default(); 4],
            scalars,
            workspace: 0,
            alternate: Alternate::Off,
            atomics: None,
        };
        call.matrices = call.shapes().map(|[rows, columns]| Matrix {
            leading: rows.max(1),
            batch_stride: rows.saturating_mul(columns),
            ..Matrix::default()
        });
        call
    }

    /// The rows and columns of A, B, C and D as they are stored.
    pub fn shapes(&self) -> [[u32; 2]; 4] {
        let [m, n, k] = self.size;
        let stored =
            |op, rows, columns| if op == Op::N { [rows, columns] } else { [columns, rows] };
        [stored(self.problem.ops[0], m, k), stored(self.problem.ops[1], k, n), [m, n], [m, n]]
    }

    /// The size of an element of A, B, C and D.
    pub fn element_bytes(&self) -> [u32; 4] {
        self.problem.types.stored().map(DataType::bytes)
    }

    /// The bytes from the first element to the last of A, B, C and D, if their batches are strided.
    pub fn matrix_bytes(&self) -> [u64; 4] {
        std::array::from_fn(|which| {
            let [rows, columns] = self.shapes()[which].map(u64::from);
            let matrix = self.matrices[which];
            let later_columns = columns.saturating_sub(1) * u64::from(matrix.leading);
            let later_batches =
                u64::from(self.batches.saturating_sub(1)) * u64::from(matrix.batch_stride);
            let elements = rows.saturating_add(later_columns).saturating_add(later_batches);
            elements.saturating_mul(self.element_bytes()[which].into())
        })
    }

    /// The real multiplications and additions that it takes.
    pub fn operations(&self) -> f64 {
        let input = self.problem.types.input;
        let each = if input.is_complex() || input == DataType::Int8x4 { 8.0 } else { 2.0 };
        each * self.indexed_sizes().map(f64::from).iter().product::<f64>()
    }

    /// M, N, the batch count and K: the order in which Tensile numbers them.
    pub(super) fn indexed_sizes(&self) -> [u32; 4] {
        [self.size[0], self.size[1], self.batches, self.size[2]]
    }

    /// One, or minus one, as bytes of the compute type.
    pub fn unit(&self, negative: bool) -> Vec<u8> {
        let kind = self.problem.types.compute();
        let sign = if negative { -1_i8 } else { 1 };
        let half = |one: u16| (one | u16::from(negative) << 15).to_le_bytes().to_vec();
        let mut bytes = match kind {
            DataType::Half => half(0x3c00),
            DataType::Double | DataType::ComplexDouble => f64::from(sign).to_le_bytes().into(),
            DataType::Int32 => i32::from(sign).to_le_bytes().into(),
            DataType::BFloat16 => half(0x3f80),
            _ => f32::from(sign).to_le_bytes().into(),
        };
        bytes.resize(kind.bytes() as usize, 0);
        bytes
    }
}
