//! What makes a substitute in any shop: a logistic regression over the signals, which `bench/fit_prior.py` fits.

use std::sync::LazyLock;

use indexmap::IndexMap;
use standin_core::model::Coefficients;

use super::Signals;
use crate::{
    features::{FeatureError, Features},
    math::dot,
};

/// How much is known of a pair. Each has its own coefficients, fitted to the same answers, so their scores compare.
#[derive(Clone, Copy)]
pub enum Evidence {
    Full,
    NoEncoder,
    NoContent,
    /// One of the two is newer than the model.
    NewProduct,
}

/// For each signal, a coefficient for each [`Evidence`].
pub static GENERAL_COEFFICIENTS: LazyLock<Coefficients> = LazyLock::new(|| {
    let row = |line: &str| {
        let mut cells = line.split(',').map(str::trim);
        let name = cells.next().expect("a name").to_owned();
        (name, std::array::from_fn(|_| cells.next().and_then(|cell| cell.parse().ok()).expect("a coefficient")))
    };
    include_str!("../../prior.csv").lines().skip(1).map(row).collect::<IndexMap<_, _>>()
});

pub static GENERAL_PRIOR: LazyLock<Prior> =
    LazyLock::new(|| Prior::new(&GENERAL_COEFFICIENTS).expect("the file names only signals"));

pub struct Prior([Signals; 4]);

impl Prior {
    /// A signal that has no coefficients gets no weight.
    pub fn new(coefficients: &Coefficients) -> Result<Self, FeatureError> {
        let (names, mut columns) = (Signals::names(""), [Signals::default(); 4]);
        for (name, row) in coefficients {
            let position =
                names.iter().position(|own| own == name).ok_or_else(|| FeatureError::Unknown(name.clone()))?;
            columns.iter_mut().zip(row).for_each(|(column, &value)| column.values_mut()[position] = value);
        }
        Ok(Self(columns))
    }

    #[inline]
    pub fn logit(&self, (evidence, signals): &(Evidence, Signals)) -> f32 {
        dot(self.0[*evidence as usize].values(), signals.values())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_file_has_a_row_for_each_signal() {
        assert!(GENERAL_COEFFICIENTS.keys().eq(&Signals::names("")));
    }
}
