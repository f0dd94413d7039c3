//! Validated records. Files and requests both become records here, so both obey the same rules.

use std::path::Path;

use chrono::{DateTime, TimeDelta, Utc};
use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use strum::{EnumString, IntoStaticStr};

use super::{BadValue, Column, NeedRule, RecordKind, Row, row::required};
use crate::{Digest, ProductId, ShopperKey, StoreId, digest};

/// How far a sender's clock may run ahead of ours.
const CLOCK_SKEW: TimeDelta = TimeDelta::seconds(60);

/// What a row's file or request adds to it.
#[derive(Default)]
pub struct Origin<'a> {
    /// The date of stock rows that carry none.
    pub as_of: DateTime<Utc>,
    /// The folder from which picture paths count. Requests have none: they must not name files on our disk.
    pub folder: Option<&'a Path>,
}

#[derive(Debug)]
pub enum Record {
    Product(ProductPatch),
    Event(Event),
    Edge(Edge),
    Substitute(Pair),
    Stock(StockUpdate),
    Feedback(Feedback),
    Rule(Pair, Rule),
    Need(NeedRule),
}

/// An absent field keeps the stored value, and a null clears it.
#[derive(Debug)]
pub struct ProductPatch {
    pub product_id: ProductId,
    pub fields: Map<String, Value>,
    pub authority: Authority,
}

/// How much a patch has to say about its product.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Authority {
    /// It lists the product, and sets its fields.
    Catalog,
    /// It was gathered from order lines, and sets the fields of a product that no catalog has.
    Orders,
    /// A catalog's row was malformed. It only keeps the product from being retired.
    SkippedRow,
}

#[derive(Debug)]
pub struct Event {
    pub product_id: ProductId,
    pub kind: EventKind,
    pub user_id: Option<CompactString>,
    pub order_id: Option<CompactString>,
    pub session_id: Option<CompactString>,
    pub event_id: Option<CompactString>,
    pub time: Option<DateTime<Utc>>,
    pub order_number: Option<i32>,
    /// Zero or less is no purchase.
    pub quantity: f64,
    /// Whether this takes `quantity` back from the purchase of the same identity.
    pub is_return: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr, Serialize, Deserialize)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum EventKind {
    View,
    Cart,
    Purchase,
}

#[derive(Debug)]
pub struct Edge {
    pub source: ProductId,
    pub target: ProductId,
    pub edge_type: CompactString,
    pub weight: f64,
}

#[derive(Debug)]
pub struct Pair {
    pub product_id: ProductId,
    pub substitute_id: ProductId,
}

#[derive(Debug)]
pub struct StockUpdate {
    pub product_id: ProductId,
    pub store_id: StoreId,
    pub in_stock: bool,
    /// How many packs there are, if the feed counts them and there is one at least.
    pub packs: Option<i32>,
    /// `None` keeps the stored price, and `Some(None)` clears it.
    pub price: Option<Option<f64>>,
    pub updated_at: DateTime<Utc>,
}

#[derive(Debug)]
pub struct Feedback {
    pub pair: Pair,
    pub accepted: bool,
    pub user_id: Option<CompactString>,
    pub feedback_id: Option<CompactString>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Rule {
    Pin,
    Block,
    None,
}

impl Record {
    pub fn parse(kind: RecordKind, row: &Row, origin: &Origin) -> Result<Self, BadValue> {
        if let Some(columns) = kind.missing(|column| row.is_filled(column)) {
            return Err(BadValue::Missing(columns));
        }
        Ok(match kind {
            RecordKind::Products => Self::Product(ProductPatch::parse(row, origin)?),
            RecordKind::Events => Self::Event(Event::parse(row)?),
            RecordKind::Edges => Self::Edge(Edge {
                source: row.required_id(Column::Source)?,
                target: row.required_id(Column::Target)?,
                edge_type: row
                    .required_id::<CompactString>(Column::Type)?
                    .to_lowercase()
                    .replace([' ', '-'], "_")
                    .into(),
                weight: row.number(Column::Weight)?.unwrap_or(1.0),
            }),
            RecordKind::Substitutes => Self::Substitute(Pair::parse(row)?),
            RecordKind::Stock => Self::Stock(StockUpdate::parse(row, origin)?),
            RecordKind::Feedback => Self::Feedback(Feedback {
                pair: Pair::parse(row)?,
                accepted: required(Column::Accepted, row.flag(Column::Accepted))?,
                user_id: row.id(Column::UserId)?,
                feedback_id: row.id(Column::FeedbackId)?,
            }),
            RecordKind::Needs => Self::Need(NeedRule::parse(row)?),
            RecordKind::Rules => {
                Self::Rule(Pair::parse(row)?, required(Column::Rule, row.choice(Column::Rule, "pin, block or none"))?)
            }
        })
    }

    pub fn kind(&self) -> RecordKind {
        match self {
            Self::Product(_) => RecordKind::Products,
            Self::Event(_) => RecordKind::Events,
            Self::Edge(_) => RecordKind::Edges,
            Self::Substitute(_) => RecordKind::Substitutes,
            Self::Stock(_) => RecordKind::Stock,
            Self::Feedback(_) => RecordKind::Feedback,
            Self::Rule(..) => RecordKind::Rules,
            Self::Need(_) => RecordKind::Needs,
        }
    }
}

impl ProductPatch {
    fn parse(row: &Row, origin: &Origin) -> Result<Self, BadValue> {
        let mut fields = Map::new();
        for &column in RecordKind::Products.optional().iter().filter(|&&column| row.has(column)) {
            let value = match column {
                Column::Price => row.price()?.into(),
                Column::Tags => row.names(column)?.into(),
                Column::Allergens => row.allergens()?.into(),
                Column::Attributes => row.attributes()?.into(),
                Column::Published => row.flag(column)?.into(),
                Column::GroupId => row.id::<&str>(column)?.into(),
                _ => row.text(column)?.into(),
            };
            fields.insert(column.to_string(), value);
        }
        if row.has(Column::Image) {
            let path = row.text(Column::Image)?.filter(|image| !image.contains("//"));
            let file = origin.folder.zip(path).map(|(folder, path)| folder.join(path));
            fields.insert("image_file".into(), file.as_deref().and_then(Path::to_str).into());
        }
        Ok(Self { product_id: row.required_id(Column::ProductId)?, fields, authority: Authority::Catalog })
    }
}

impl Event {
    fn parse(row: &Row) -> Result<Self, BadValue> {
        let whole = |text: &str| text.trim_end_matches(".0").parse().ok();
        Ok(Self {
            product_id: row.required_id(Column::ProductId)?,
            kind: row.choice(Column::Event, "view, cart or purchase")?.unwrap_or(EventKind::Purchase),
            user_id: row.id(Column::UserId)?,
            order_id: row.id(Column::OrderId)?,
            session_id: row.id(Column::SessionId)?,
            event_id: row.id(Column::EventId)?,
            time: row.time(Column::Timestamp)?,
            order_number: row.read(Column::OrderNumber, "a whole number", whole)?,
            quantity: row.number(Column::Quantity)?.unwrap_or(1.0),
            is_return: false,
        })
    }

    pub fn counts(&self) -> bool {
        self.quantity > 0.0 && !self.is_return
    }

    /// The `event_id`, or else the shopper, the order (else the time), the product and the kind.
    ///
    /// Stored events are keyed by this value, so it must never change.
    pub fn identity(&self, shopper: Option<&ShopperKey>) -> Digest {
        if let Some(event_id) = &self.event_id {
            return digest(&[event_id.as_bytes()]);
        }
        let who = match (shopper, &self.session_id) {
            (Some(shopper), _) => &shopper.0[..],
            (None, Some(session_id)) if self.order_id.is_none() => session_id.as_bytes(),
            (None, _) => &[],
        };
        let number = self.order_number.map(i32::to_le_bytes);
        let time = self.time.map_or(0, |time| time.timestamp_micros()).to_le_bytes();
        let (tag, when) = match (&self.order_id, &number) {
            (Some(order_id), _) => (b"o", order_id.as_bytes()),
            (None, Some(number)) => (b"n", &number[..]),
            (None, None) => (b"t", &time[..]),
        };
        digest(&[who, tag, when, self.product_id.as_bytes(), <&str>::from(self.kind).as_bytes()])
    }
}

impl Pair {
    fn parse(row: &Row) -> Result<Self, BadValue> {
        Ok(Self {
            product_id: row.required_id(Column::ProductId)?,
            substitute_id: row.required_id(Column::SubstituteId)?,
        })
    }
}

impl StockUpdate {
    fn parse(row: &Row, origin: &Origin) -> Result<Self, BadValue> {
        let updated_at = row.time(Column::UpdatedAt)?.unwrap_or(origin.as_of);
        if updated_at > Utc::now() + CLOCK_SKEW {
            let expected = "in the past: a future date would block every update until then";
            return Err(BadValue::Unreadable { column: Column::UpdatedAt, value: updated_at.to_rfc3339(), expected });
        }
        let quantity = row.number(Column::Quantity)?;
        let in_stock = row.flag(Column::InStock)?.or(quantity.map(|quantity| quantity > 0.0));
        Ok(Self {
            product_id: row.required_id(Column::ProductId)?,
            store_id: row.id(Column::StoreId)?.unwrap_or_default(),
            in_stock: required(Column::InStock, Ok(in_stock))?,
            packs: quantity.map(|quantity| quantity as i32).filter(|&packs| packs > 0 && in_stock == Some(true)),
            price: row.has(Column::Price).then(|| row.price()).transpose()?,
            updated_at,
        })
    }
}
