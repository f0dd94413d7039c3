//! Small numeric kernels. The hot loops are compiled with and without AVX2, and both give the same result.

use std::{borrow::Cow, cmp::Ordering, hint::black_box};

use multiversion::multiversion;
use standin_core::{
    Matrix,
    model::{Dense, Mlp, QuantisedVectors, Term},
};

const LANES: usize = 16;

#[inline(always)]
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        (0..LANES).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    // Seen whole, the sums below would lead the compiler to run the loop above two lanes at a time.
    let halves: [f32; 8] = black_box(std::array::from_fn(|lane| sums[lane] + sums[lane + 8]));
    let quarters: [f32; 4] = std::array::from_fn(|lane| halves[lane] + halves[lane + 4]);
    let rest: f32 = a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum();
    (quarters[0] + quarters[2]) + (quarters[1] + quarters[3]) + rest
}

#[multiversion(targets("x86_64+avx2"))]
fn integer_dot(a: &[i8], b: &[i8]) -> i32 {
    a.iter().zip(b).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum()
}

/// `None` unless both rows hold a vector.
#[inline]
pub fn quantised_cosine((a, row_a): (&QuantisedVectors, u32), (b, row_b): (&QuantisedVectors, u32)) -> Option<f32> {
    let scale = a.scales.get(row_a as usize)? * b.scales.get(row_b as usize)?;
    (scale > 0.0).then(|| integer_dot(&a.rows[row_a], &b.rows[row_b]) as f32 * scale)
}

#[multiversion(targets("x86_64+avx2"))]
pub fn add_quantised(sum: &mut [f32], vectors: &QuantisedVectors, row: u32, weight: f32) {
    let scale = weight * vectors.scales[row as usize];
    sum.iter_mut().zip(&vectors.rows[row]).for_each(|(sum, &value)| *sum += scale * f32::from(value));
}

/// Rows of zeros stay zeros, with a scale of zero.
pub fn quantise<'a>(width: usize, vectors: impl Iterator<Item = &'a [f32]>) -> QuantisedVectors {
    let (mut values, mut scales) = (Vec::new(), Vec::new());
    for vector in vectors {
        let step = vector.iter().fold(f32::MIN_POSITIVE, |most, value| value.abs().max(most)) / 127.0;
        let start = values.len();
        values.extend(vector.iter().map(|value| (value / step).round() as i8));
        let squares = integer_dot(&values[start..], &values[start..]);
        scales.push(if squares == 0 { 0.0 } else { (squares as f32).sqrt().recip() });
    }
    QuantisedVectors { rows: Matrix::new(width, values), scales }
}

/// Both must ascend by term.
pub fn sparse_dot(a: &[Term], b: &[Term]) -> f32 {
    let (mut i, mut j, mut sum) = (0, 0, 0.0);
    while i < a.len() && j < b.len() {
        let ((left, x), (right, y)) = (a[i], b[j]);
        sum += if left == right { x * y } else { 0.0 };
        i += usize::from(left <= right);
        j += usize::from(right <= left);
    }
    sum
}

#[inline]
pub fn add_scaled(sum: &mut [f32], vector: &[f32], scale: f32) {
    sum.iter_mut().zip(vector).for_each(|(sum, value)| *sum += scale * value);
}

pub fn normalise(vector: &mut [f32]) {
    let length = dot(vector, vector).sqrt().max(f32::MIN_POSITIVE);
    vector.iter_mut().for_each(|value| *value /= length);
}

/// Like `f32::max`, without its costly care for NaN.
#[inline(always)]
pub fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

pub fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + (-logit).exp())
}

/// Puts the higher score first, and of two equal ones the lower number.
pub fn best_first(a: &(u32, f32), b: &(u32, f32)) -> Ordering {
    b.1.total_cmp(&a.1).then(a.0.cmp(&b.0))
}

/// Like `filter` and `collect`, for conditions that a processor cannot guess.
#[inline]
pub fn collect_where<T: Copy + Default>(entries: impl ExactSizeIterator<Item = (T, bool)>) -> Vec<T> {
    let (mut kept, mut count) = (vec![T::default(); entries.len()], 0);
    for (entry, is_wanted) in entries {
        kept[count] = entry;
        count += usize::from(is_wanted);
    }
    kept.truncate(count);
    kept
}

/// Leaves the `count` best, in the order of [`best_first`].
pub fn keep_best(scored: &mut Vec<(u32, f32)>, count: usize) {
    // Whole numbers sort several times faster. This reverses the order of a float's bits, and is its own inverse.
    let descending = |bits: u32| if bits >> 31 == 0 { bits ^ (u32::MAX >> 1) } else { bits };
    let key = |&(number, score): &(u32, f32)| u64::from(descending(score.to_bits())) << 32 | u64::from(number);
    let mut keys: Vec<u64> = scored.iter().map(key).collect();
    if keys.len() > count {
        keys.select_nth_unstable(count);
        keys.truncate(count);
    }
    keys.sort_unstable();
    *scored = keys.iter().map(|&key| (key as u32, f32::from_bits(descending((key >> 32) as u32)))).collect();
}

/// One output for each row of `inputs`.
///
/// A matrix library would sum in an order that depends on the batch's size. Here a pair scores the same, to the last
/// bit, alone or in any batch.
pub fn run_mlp(mlp: &Mlp, inputs: &[f32]) -> Vec<f32> {
    let Some((output, hidden)) = mlp.layers.split_last() else { return Vec::new() };
    let mut values = Cow::Borrowed(inputs);
    for layer in hidden {
        values = hidden_layer(layer, &values).into();
    }
    values.chunks_exact(output.weights.len()).map(|row| dot(row, output.weights.values()) + output.bias[0]).collect()
}

/// Hidden layers are a multiple of this wide.
pub const MLP_BLOCK: usize = 32;

#[multiversion(targets("x86_64+avx2+fma"))]
fn hidden_layer(layer: &Dense, inputs: &[f32]) -> Vec<f32> {
    let (width_in, width_out) = (layer.weights.len(), layer.bias.len());
    let mut outputs = vec![0.0; inputs.len() / width_in * width_out];
    // Some inputs are zero throughout, such as the similarities of pictures that a shop lacks.
    let mut used = vec![0; width_in];
    for row in inputs.chunks_exact(width_in) {
        used.iter_mut().zip(row).for_each(|(used, input)| *used |= input.to_bits());
    }
    let used = collect_where(used.iter().enumerate().map(|(input, &bits)| (input, bits != 0)));
    for (block, bias) in layer.bias.as_chunks::<MLP_BLOCK>().0.iter().enumerate() {
        let weights: Vec<[f32; MLP_BLOCK]> =
            used.iter().map(|&input| layer.weights[input as u32].as_chunks().0[block]).collect();
        // Three rows at a time share each load of the weights, and their sums just fit the registers.
        for (rows, outputs) in inputs.chunks(3 * width_in).zip(outputs.chunks_mut(3 * width_out)) {
            let row = |position: usize| &rows[(position * width_in).min(rows.len() - width_in)..][..width_in];
            let (mut sums, x, y, z) = ([*bias; 3], row(0), row(1), row(2));
            for (weights, &input) in weights.iter().zip(&used) {
                let (x, y, z) = (x[input], y[input], z[input]);
                for lane in 0..MLP_BLOCK {
                    sums[0][lane] = x.mul_add(weights[lane], sums[0][lane]);
                    sums[1][lane] = y.mul_add(weights[lane], sums[1][lane]);
                    sums[2][lane] = z.mul_add(weights[lane], sums[2][lane]);
                }
            }
            for (output, sums) in outputs.chunks_exact_mut(width_out).zip(&sums) {
                output[block * MLP_BLOCK..][..MLP_BLOCK].copy_from_slice(sums);
            }
        }
    }
    outputs.iter_mut().for_each(|output| *output = output.max(0.0));
    outputs
}

/// A natural logarithm within 0.005, for positive features. It is plain arithmetic, so it is the same on every
/// machine, and several times faster than `f32::ln`.
#[inline]
pub fn rough_ln(value: f32) -> f32 {
    let bits = value.to_bits();
    let exponent = (bits >> 23) as i32 - 127;
    let fraction = f32::from_bits(bits & 0x007f_ffff | 0x3f80_0000) - 1.0;
    (exponent as f32 + fraction * (1.422_3 + fraction * (-0.582_1 + fraction * 0.159_8))) * std::f32::consts::LN_2
}

#[inline]
pub fn rough_ln_1p(value: f32) -> f32 {
    rough_ln(1.0 + value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rough_ln_is_close_and_exact_at_one() {
        assert_eq!(rough_ln(1.0), 0.0);
        for value in (1..2000).map(|step| 1.013f32.powi(step) * 1e-6) {
            assert!((rough_ln(value) - value.ln()).abs() < 0.005, "{value}");
        }
    }

    #[test]
    fn the_best_are_kept_in_order_whatever_their_sign() {
        let mut scored = vec![(7, -0.5), (3, 2.0), (9, f32::NEG_INFINITY), (1, 0.0), (2, 2.0), (4, -3.0), (8, 1e-30)];
        keep_best(&mut scored, 6);
        assert_eq!(scored, [(2, 2.0), (3, 2.0), (8, 1e-30), (1, 0.0), (7, -0.5), (4, -3.0)]);
    }

    #[test]
    fn the_mlp_follows_its_definition_in_any_batch() {
        let wave = |count: usize| (0..count).map(|i| (i as f32 * 0.7).sin()).collect::<Vec<_>>();
        let dense =
            |inputs, outputs| Dense { weights: Matrix::new(outputs, wave(inputs * outputs)), bias: wave(outputs) };
        let mlp = Mlp { layers: vec![dense(5, 64), dense(64, 1)] };
        let inputs = wave(15);
        for (row, batched) in inputs.chunks(5).zip(run_mlp(&mlp, &inputs)) {
            let unit = |j: usize| (0..5).map(|i| row[i] * wave(320)[i * 64 + j]).sum::<f32>() + wave(64)[j];
            let expected: f32 = (0..64).map(|j| unit(j).max(0.0) * wave(64)[j]).sum();
            assert!((batched - expected).abs() < 1e-4);
            assert_eq!(run_mlp(&mlp, row), [batched]);
        }
    }
}
