//! Shoppers' votes are evidence about one pair, in one direction.

use standin_core::Votes;

use super::{CONFIDENT_FROM, Ranked, Reason};

/// The model's score counts as this many votes. So one vote turns no clear case, and twenty decide.
const VOTES_OF_MODEL: f32 = 4.0;

/// The mean of a beta distribution that starts at the score.
pub(super) fn weigh<P>(entry: Ranked<P>, Votes { accepted, rejected }: Votes) -> Ranked<P> {
    let score = (VOTES_OF_MODEL * entry.score + accepted) / (VOTES_OF_MODEL + accepted + rejected);
    let is_won_by_votes = entry.score < CONFIDENT_FROM && score >= CONFIDENT_FROM;
    Ranked { score, reason: if is_won_by_votes { Reason::KnownSubstitute } else { entry.reason }, ..entry }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn votes_count_by_their_number() {
        let after = |score, accepted, rejected| {
            weigh(Ranked { product: (), score, reason: Reason::SimilarContent }, Votes { accepted, rejected }).score
        };
        assert!(after(0.1, 1.0, 0.0) < 0.3 && after(0.88, 0.0, 1.0) > 0.7);
        assert!(after(0.1, 20.0, 0.0) > 0.8 && after(0.88, 0.0, 20.0) < 0.2);
        assert!((after(0.5, 11.0, 9.0) - after(0.5, 9.0, 11.0)).abs() < 0.1);
    }
}
