//! The main factors of who bought what, by a randomised singular value decomposition.

use itertools::Itertools;
use standin_core::{Matrix, Rows};
use tch::{Kind, Tensor, kind::FLOAT_CPU};

use super::purchases::Purchased;
use crate::tensors::to_matrix;

const FACTORS: i64 = 32;
const OVERSAMPLING: i64 = 8;
const ITERATIONS: usize = 4;

/// `[products, FACTORS]`, each scaled by its singular value. The first, which is only popularity, is left out.
pub fn of(purchases: &Rows<Purchased>, buyers: &[f32]) -> Matrix {
    let entry = |bought: &Purchased, of: usize| {
        (bought.product, ((of as f32 + 5.0) * (buyers[bought.product as usize] + 3.0)).sqrt().recip())
    };
    let by_shopper: Rows<_> = purchases.iter().map(|all| all.iter().map(|bought| entry(bought, all.len()))).collect();
    let by_product = Rows::grouped(
        buyers.len(),
        by_shopper.entries().map(|(shopper, &(product, weight))| (product, (shopper, weight))),
    );
    let width = (FACTORS + 1 + OVERSAMPLING).min(by_shopper.len().min(by_product.len()) as i64);
    if width < 2 {
        return Matrix::new(FACTORS as usize, vec![0.0; buyers.len() * FACTORS as usize]);
    }
    let (to_shoppers, to_products) = (multiplier(&by_shopper), multiplier(&by_product));
    let mut projected = Tensor::randn([buyers.len() as i64, width], FLOAT_CPU);
    for _ in 0..ITERATIONS {
        projected = to_products(&Tensor::linalg_qr(&to_shoppers(&projected), "reduced").0);
    }
    let axes = projected.tr().mm(&projected).to_kind(Kind::Double).linalg_eigh("L").1.flip(1).to_kind(Kind::Float);
    let kept = FACTORS.min(width - 1);
    to_matrix(&projected.mm(&axes.narrow(1, 1, kept)).constant_pad_nd([0, FACTORS - kept]))
}

/// Multiplies by a sparse matrix.
fn multiplier(matrix: &Rows<(u32, f32)>) -> impl Fn(&Tensor) -> Tensor + use<> {
    let (columns, weights): (Vec<i64>, Vec<f32>) =
        matrix.values().iter().map(|&(column, weight)| (i64::from(column), weight)).unzip();
    let offsets = Tensor::from_slice(&matrix.offsets().iter().map(|&offset| i64::from(offset)).collect_vec());
    let (columns, weights) = (Tensor::from_slice(&columns), Tensor::from_slice(&weights));
    move |dense| Tensor::embedding_bag(&dense.contiguous(), &columns, &offsets, false, 0, false, Some(&weights), true).0
}
