//! Small numeric kernels. The hot loops are compiled with and without AVX2, and both give the same result.

use std::{cmp::Ordering, hint::black_box};

use multiversion::multiversion;
use rayon::prelude::*;
use standin_core::{
    Matrix,
    model::{QuantisedVectors, Term},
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
#[inline(always)]
pub fn quantised_cosine((a, row_a): (&QuantisedVectors, u32), (b, row_b): (&QuantisedVectors, u32)) -> Option<f32> {
    let scale = a.scales.get(row_a as usize)? * b.scales.get(row_b as usize)?;
    (scale > 0.0).then(|| integer_dot(&a.rows[row_a], &b.rows[row_b]) as f32 * scale)
}

#[multiversion(targets("x86_64+avx2"))]
pub fn add_quantised(sum: &mut [f32], vectors: &QuantisedVectors, row: u32, weight: f32) {
    let Some(scale) = vectors.scales.get(row as usize).map(|scale| weight * scale) else { return };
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

/// Quantises `count` vectors in parallel. `fill` gets each one's number, and zeros to add to.
pub fn quantise_each(count: usize, width: usize, fill: impl Fn(u32, &mut [f32]) + Sync) -> QuantisedVectors {
    const ROWS_PER_PART: usize = 1024;
    let part = |first: usize| {
        let mut sums = vec![0.0; width * ROWS_PER_PART.min(count - first)];
        (first as u32..).zip(sums.chunks_mut(width.max(1))).for_each(|(row, sum)| fill(row, sum));
        quantise(width, sums.chunks(width.max(1)))
    };
    let parts: Vec<_> = (0..count).into_par_iter().step_by(ROWS_PER_PART).map(part).collect();
    QuantisedVectors {
        rows: Matrix::new(width, parts.iter().map(|part| part.rows.values()).collect::<Vec<_>>().concat()),
        scales: parts.into_iter().flat_map(|part| part.scales).collect(),
    }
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
}
