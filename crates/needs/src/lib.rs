//! Needs: what a product's substitute must keep, such as "gluten-free", "for cats" or "size 4". No I/O.
//!
//! The files in `phrases/` and a shop's own rules make a [`Lexicon`]. It reads a product as its [`Needs`], and two of
//! those are compared for their [`Conflict`]s.

mod allergens;
mod compare;
mod lexicon;
mod needs;
mod phrases;
mod read;
mod rules;
mod statements;
#[cfg(test)]
mod tests;
mod text;

pub use compare::{Conflict, Severity};
pub use lexicon::Lexicon;
pub use needs::{Name, Needs};
