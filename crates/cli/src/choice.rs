//! Options whose values are a plain enum's variants, so that the enum need not know of clap.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use strum::{EnumMessage, VariantArray};

/// A variant's doc comment is its help.
pub fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantArray + EnumMessage + Into<&'static str> + Copy + Send + Sync,
{
    let value = |&variant: &T| {
        let value = PossibleValue::new(variant.into());
        if let Some(help) = variant.get_documentation() { value.help(help) } else { value }
    };
    PossibleValuesParser::new(T::VARIANTS.iter().map(value))
        .map(|name| *T::VARIANTS.iter().find(|&&variant| variant.into() == name).expect("clap has checked the name"))
}
