//! Runs a ranker's network.

use std::borrow::Cow;

use multiversion::multiversion;
use standin_core::model::{Dense, Mlp};

use crate::math::{collect_where, dot};

/// One output for each row of `inputs`.
///
/// A matrix library would sum in an order that depends on the batch's size. Here a pair scores the same, to the last
/// bit, alone or in any batch.
pub fn run(mlp: &Mlp, inputs: &[f32]) -> Vec<f32> {
    let Some((output, hidden)) = mlp.layers.split_last() else { return Vec::new() };
    let mut values = Cow::Borrowed(inputs);
    for layer in hidden {
        values = hidden_layer(layer, &values).into();
    }
    values.chunks_exact(output.weights.len()).map(|row| dot(row, output.weights.values()) + output.bias[0]).collect()
}

/// Hidden layers are a multiple of this wide.
pub const BLOCK: usize = 32;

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
    for (block, bias) in layer.bias.as_chunks::<BLOCK>().0.iter().enumerate() {
        let weights: Vec<[f32; BLOCK]> =
            used.iter().map(|&input| layer.weights[input as u32].as_chunks().0[block]).collect();
        // Three rows at a time share each load of the weights, and their sums just fit the registers.
        for (rows, outputs) in inputs.chunks(3 * width_in).zip(outputs.chunks_mut(3 * width_out)) {
            let row = |position: usize| &rows[(position * width_in).min(rows.len() - width_in)..][..width_in];
            let (mut sums, x, y, z) = ([*bias; 3], row(0), row(1), row(2));
            for (weights, &input) in weights.iter().zip(&used) {
                let (x, y, z) = (x[input], y[input], z[input]);
                for lane in 0..BLOCK {
                    sums[0][lane] = x.mul_add(weights[lane], sums[0][lane]);
                    sums[1][lane] = y.mul_add(weights[lane], sums[1][lane]);
                    sums[2][lane] = z.mul_add(weights[lane], sums[2][lane]);
                }
            }
            for (output, sums) in outputs.chunks_exact_mut(width_out).zip(&sums) {
                output[block * BLOCK..][..BLOCK].copy_from_slice(sums);
            }
        }
    }
    outputs.iter_mut().for_each(|output| *output = output.max(0.0));
    outputs
}

#[cfg(test)]
mod tests {
    use standin_core::Matrix;

    use super::*;

    #[test]
    fn the_mlp_follows_its_definition_in_any_batch() {
        let wave = |count: usize| (0..count).map(|i| (i as f32 * 0.7).sin()).collect::<Vec<_>>();
        let dense =
            |inputs, outputs| Dense { weights: Matrix::new(outputs, wave(inputs * outputs)), bias: wave(outputs) };
        let mlp = Mlp { layers: vec![dense(5, 64), dense(64, 1)] };
        let inputs = wave(15);
        for (row, batched) in inputs.chunks(5).zip(run(&mlp, &inputs)) {
            let unit = |j: usize| (0..5).map(|i| row[i] * wave(320)[i * 64 + j]).sum::<f32>() + wave(64)[j];
            let expected: f32 = (0..64).map(|j| unit(j).max(0.0) * wave(64)[j]).sum();
            assert!((batched - expected).abs() < 1e-4);
            assert_eq!(run(&mlp, row), [batched]);
        }
    }
}
