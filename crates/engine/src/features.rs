//! Named features. Each is declared once, in a [`features!`](crate::features!) block, beside its computation.
//!
//! A group of features is a struct of `f32`s and of other groups, so it is also a row of the ranker's input. A
//! feature's name is its path of fields, such as `pair.price_gap`. Stored rankers hold those names.

use bytemuck::Pod;
use foldhash::HashMap;
use standin_core::{
    Matrix,
    model::{Mlp, Ranker},
};

pub trait Features: Pod {
    const WIDTH: usize = size_of::<Self>() / size_of::<f32>();

    /// One for each of [`Features::values`]. `path` names the field that holds this group, and may be empty.
    fn names(path: &str) -> Vec<String>;

    #[inline(always)]
    fn values(&self) -> &[f32] {
        bytemuck::cast_slice(std::slice::from_ref(self))
    }

    #[inline(always)]
    fn values_mut(&mut self) -> &mut [f32] {
        bytemuck::cast_slice_mut(std::slice::from_mut(self))
    }
}

impl Features for f32 {
    fn names(path: &str) -> Vec<String> {
        vec![path.to_owned()]
    }
}

/// Declares a group of features, and its function `compute`:
///
/// ```
/// use standin_engine::features::Features;
///
/// standin_engine::features! {
///     struct PriceFeatures;
///     fn compute(wanted: f32, offered: f32) {
///         let ratio = offered / wanted;
///     } => {
///         log_ratio: f32 = ratio.ln(),
///         is_cheaper: f32 = f32::from(ratio < 1.0),
///     }
/// }
/// assert_eq!(PriceFeatures::names("price"), ["price.log_ratio", "price.is_cheaper"]);
/// assert_eq!(PriceFeatures::compute(2.0, 2.0).values(), [0.0, 0.0]);
/// ```
///
/// A group whose values are added up elsewhere lists only its fields. Every value must be finite.
#[macro_export]
macro_rules! features {
    (
        $(#[$doc:meta])* $visibility:vis struct $group:ident;
        fn compute($($argument:ident: $argument_type:ty),* $(,)?) { $($shared:tt)* }
        => { $($(#[$field_doc:meta])* $field:ident: $type:ty = $computation:expr,)* }
    ) => {
        $crate::features! { $(#[$doc])* $visibility struct $group { $($(#[$field_doc])* $field: $type,)* } }

        impl $group {
            #[inline(always)]
            fn compute($($argument: $argument_type),*) -> Self {
                $($shared)*
                Self { $($field: $computation,)* }
            }
        }
    };
    ($(#[$doc:meta])* $visibility:vis struct $group:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
        #[repr(C)]
        $visibility struct $group {
            $($(#[$field_doc])* pub $field: $type,)*
        }

        impl $crate::features::Features for $group {
            fn names(path: &str) -> Vec<String> {
                let dot = if path.is_empty() { "" } else { "." };
                [$(<$type as $crate::features::Features>::names(&format!("{path}{dot}{}", stringify!($field))),)*].concat()
            }
        }
    };
}

#[derive(Debug, thiserror::Error)]
pub enum FeatureError {
    #[error(
        "its ranker was trained on the feature {0:?}, which this release does not compute. \
         Upgrade Standin, or train again with this release"
    )]
    Unknown(String),
    #[error("its ranker has {inputs} inputs, but names {names} features. Train again")]
    WrongWidth { inputs: usize, names: usize },
}

/// A stored ranker's network, rearranged to read rows of the `computed` features. Those that it was not trained on
/// get no weight.
pub fn bind(ranker: &Ranker, computed: &[String]) -> Result<Mlp, FeatureError> {
    let inputs = ranker.mlp.layers.first().map_or(0, |first| first.weights.len());
    if inputs != ranker.features.len() || inputs == 0 {
        return Err(FeatureError::WrongWidth { inputs, names: ranker.features.len() });
    }
    if let Some(unknown) = ranker.features.iter().find(|name| !computed.contains(name)) {
        return Err(FeatureError::Unknown(unknown.clone()));
    }
    let stored = &ranker.mlp.layers[0].weights;
    let by_name: HashMap<&String, &[f32]> = ranker.features.iter().zip(stored.iter()).collect();
    let zeros = vec![0.0; stored.width()];
    let rows = computed.iter().flat_map(|name| by_name.get(name).copied().unwrap_or(&zeros));
    let mut mlp = ranker.mlp.clone();
    mlp.layers[0].weights = Matrix::new(stored.width(), rows.copied().collect());
    Ok(mlp)
}

#[cfg(test)]
mod tests {
    use standin_core::model::Dense;

    use super::*;
    use crate::mlp;

    fn names(list: &str) -> Vec<String> {
        list.split(' ').map(String::from).collect()
    }

    /// Ten times its first input, plus its second.
    fn ranker(features: &str) -> Ranker {
        let output = Dense { weights: Matrix::new(1, vec![10.0, 1.0]), bias: vec![0.0] };
        Ranker { features: names(features), mlp: Mlp { layers: vec![output] } }
    }

    #[test]
    fn a_stored_ranker_reads_its_own_features_after_others_are_added_and_moved() {
        let bound = bind(&ranker("price size"), &names("colour size price")).unwrap();
        assert_eq!(mlp::run(&bound, &[500.0, 3.0, 2.0]), [23.0]);
    }

    #[test]
    fn an_unknown_feature_or_a_wrong_width_is_refused() {
        let refusal = |features| bind(&ranker(features), &names("price size")).unwrap_err().to_string();
        assert!(refusal("price weight").contains("the feature \"weight\""));
        assert!(refusal("price").contains("has 2 inputs, but names 1"));
    }
}
