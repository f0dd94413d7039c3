//! The input columns, and which kinds of record need and take them.

use serde::Serialize;
use strum::{Display, EnumCount, EnumIter, EnumMessage, EnumString, IntoStaticStr, VariantArray};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumCount, EnumIter, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Column {
    ProductId,
    Title,
    Brand,
    Category,
    Price,
    Size,
    Tags,
    Allergens,
    Attributes,
    GroupId,
    Description,
    Image,
    Url,
    Published,
    UserId,
    OrderId,
    SessionId,
    Timestamp,
    OrderNumber,
    Event,
    Quantity,
    EventId,
    Source,
    Target,
    Type,
    Weight,
    SubstituteId,
    InStock,
    StoreId,
    UpdatedAt,
    Accepted,
    FeedbackId,
    Rule,
    Need,
    Sort,
    Value,
    Phrase,
}

impl Column {
    /// As in "user_id or order_id".
    pub fn one_of(group: &[Self]) -> String {
        group.iter().map(Self::to_string).collect::<Vec<_>>().join(" or ")
    }

    /// Whether a cell holds several entries, as in `a|b`.
    pub fn is_list(self) -> bool {
        matches!(self, Self::Tags | Self::Allergens | Self::Attributes)
    }
}

/// In the order in which a write stores them.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Display, EnumMessage, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum RecordKind {
    Products,
    Events,
    Edges,
    Substitutes,
    Stock,
    Feedback,
    Rules,
    Needs,
}

impl RecordKind {
    /// A record needs one column of each group.
    pub fn required(self) -> &'static [&'static [Column]] {
        use Column::*;
        match self {
            Self::Products => &[&[ProductId]],
            Self::Events => &[&[ProductId], &[UserId, OrderId, SessionId], &[Timestamp, OrderNumber]],
            Self::Edges => &[&[Source], &[Target], &[Type]],
            Self::Substitutes => &[&[ProductId], &[SubstituteId]],
            Self::Stock => &[&[ProductId], &[InStock, Quantity]],
            Self::Feedback => &[&[ProductId], &[SubstituteId], &[Accepted]],
            Self::Rules => &[&[ProductId], &[SubstituteId], &[Rule]],
            Self::Needs => &[&[Sort], &[Need, Phrase]],
        }
    }

    pub fn optional(self) -> &'static [Column] {
        use Column::*;
        match self {
            Self::Products => &[
                Title,
                Brand,
                Category,
                Price,
                Size,
                Tags,
                Allergens,
                Attributes,
                GroupId,
                Description,
                Image,
                Url,
                Published,
            ],
            Self::Events => &[Event, Quantity, EventId],
            Self::Edges => &[Weight],
            Self::Stock => &[StoreId, Price, UpdatedAt],
            Self::Feedback => &[UserId, FeedbackId],
            Self::Needs => &[Value, Category],
            Self::Substitutes | Self::Rules => &[],
        }
    }

    pub fn columns(self) -> impl Iterator<Item = Column> {
        self.required().iter().copied().flatten().chain(self.optional()).copied()
    }

    pub fn takes(self, column: Column) -> bool {
        self.columns().any(|taken| taken == column)
    }

    /// Names the first required group of which `has` finds no column, as in "user_id or order_id".
    pub fn missing(self, has: impl Fn(Column) -> bool) -> Option<String> {
        let group = self.required().iter().find(|group| !group.iter().any(|&column| has(column)))?;
        Some(Column::one_of(group))
    }
}
