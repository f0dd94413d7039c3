//! Between the plain values of `core` and tensors.

use standin_core::Matrix;
use tch::{Device, Kind, Tensor};

/// `[rows, width]`. A matrix without width does not know its rows.
pub fn from_matrix(matrix: &Matrix, rows: usize, device: Device) -> Tensor {
    Tensor::from_slice(matrix.values()).view([rows as i64, matrix.width() as i64]).to(device)
}

pub fn to_values(tensor: &Tensor) -> Vec<f32> {
    let flat = tensor.detach().to_kind(Kind::Float).to(Device::Cpu).reshape([-1]);
    Vec::try_from(flat).expect("a flat tensor of floats")
}

pub fn to_matrix(tensor: &Tensor) -> Matrix {
    Matrix::new(tensor.size()[1] as usize, to_values(tensor))
}

pub fn indices(numbers: impl IntoIterator<Item = u32>, device: Device) -> Tensor {
    Tensor::from_slice(&numbers.into_iter().map(i64::from).collect::<Vec<_>>()).to(device)
}

/// `[2, pairs]`
pub fn pair_indices(pairs: &[(u32, u32)], device: Device) -> Tensor {
    indices(pairs.iter().map(|pair| pair.0).chain(pairs.iter().map(|pair| pair.1)), device).view([2, -1])
}

pub fn rows(tensor: &Tensor) -> i64 {
    tensor.size()[0]
}

/// Scales each row to length one. A row of zeros stays as it is.
pub fn unit_rows(tensor: &Tensor) -> Tensor {
    tensor / tensor.norm_scalaropt_dim(2, [-1], true).clamp_min(1e-12)
}

/// The dot products along the last dimension.
pub fn dots(a: &Tensor, b: &Tensor) -> Tensor {
    (a * b).sum_dim_intlist(-1, false, None)
}

/// The width that [`with_ones`] gives. Matrix products are fastest at a multiple of eight.
pub fn padded(width: i64) -> i64 {
    width / 8 * 8 + 8
}

/// Appends columns of zeros and a last one of ones, against which a weight matrix's last row is its bias.
pub fn with_ones(tensor: &Tensor) -> Tensor {
    let (width, options) = (tensor.size()[1], (tensor.kind(), tensor.device()));
    let padding = Tensor::ones([1, 1], options).constant_pad_nd([padded(width) - width - 1, 0]);
    Tensor::cat(&[tensor, &padding.expand([rows(tensor), -1], false)], 1)
}

/// For each row of `positions`, the sum of those rows of `table` times `weights`. Both are `[..., count]`.
pub fn weighted_sums(table: &Tensor, positions: &Tensor, weights: &Tensor) -> Tensor {
    const SUM: i64 = 0;
    bags(table, positions, SUM, Some(weights.reshape([-1]).to_kind(table.kind())))
}

/// For each row of `positions`, the elementwise maximum of those rows of `table`.
pub fn maxima(table: &Tensor, positions: &Tensor) -> Tensor {
    const MAX: i64 = 2;
    bags(table, positions, MAX, None)
}

/// Pools without first gathering the rows, which would be the largest tensor of a step.
fn bags(table: &Tensor, positions: &Tensor, mode: i64, weights: Option<Tensor>) -> Tensor {
    let mut shape = positions.size();
    let count = shape.pop().expect("positions have a last dimension");
    let starts = Tensor::arange_start_step(0, positions.numel() as i64, count, (Kind::Int64, table.device()));
    shape.push(table.size()[1]);
    Tensor::embedding_bag(table, &positions.reshape([-1]), &starts, false, mode, false, weights, false)
        .0
        .view(&shape[..])
}
