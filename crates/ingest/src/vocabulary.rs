//! What shops' systems call our columns and values. Names are compared without case, spaces or punctuation.

use standin_core::input::{Column, EventKind};

pub fn plain(name: &str) -> String {
    let is_sign = |(position, character): &(usize, char)| *position == 0 && *character == '-';
    let kept = name.trim().char_indices().filter(|found| found.1.is_alphanumeric() || is_sign(found));
    kept.flat_map(|(_, character)| character.to_lowercase()).collect()
}

/// Where a name has this meaning.
#[derive(Clone, Copy, PartialEq)]
pub enum Applies {
    Anywhere,
    /// Files of events, where `name` may be a customer's and `id` the row's.
    Events,
    NotEvents,
}

/// Other names for our columns, the likeliest first.
pub const COLUMNS: &[(Column, Applies, &str)] = {
    use Applies::*;
    use Column::*;
    &[
        (
            ProductId,
            Anywhere,
            "sku sku_id product_sku item_sku variant_sku item_id stock_code product_code item_code item_number",
        ),
        (ProductId, Anywhere, "item_no article_id article_number article_no offer_id asin"),
        (ProductId, NotEvents, "id"),
        (Title, Anywhere, "product_title product_name item_name item_title article_name prod_name"),
        (Title, NotEvents, "name"),
        (Title, Events, "product_description item_description description"),
        (Brand, Anywhere, "item_brand product_brand brand_name vendor manufacturer"),
        (Category, Anywhere, "product_type categories product_category category_path category_name category_code"),
        (Category, Anywhere, "item_category google_product_category"),
        (Price, Anywhere, "unit_price item_price product_price regular_price retail_price list_price"),
        (Size, Anywhere, "pack_size package_size unit_size net_content unit_pricing_measure"),
        (Tags, Anywhere, "tag labels"),
        (Allergens, Anywhere, "allergen"),
        (Attributes, NotEvents, "product_attributes"),
        (GroupId, Anywhere, "item_group_id parent_id parent_sku"),
        (Description, NotEvents, "product_description item_description long_description body_html"),
        (Image, Anywhere, "image_link image_url image_src image_path picture"),
        (Url, NotEvents, "link product_url permalink"),
        (Published, NotEvents, "active is_active enabled is_published"),
        (
            UserId,
            Anywhere,
            "customer_id shopper_id client_id member_id customer_number customer_no visitor_id user customer",
        ),
        (UserId, Anywhere, "email customer_email email_address"),
        (
            OrderId,
            Anywhere,
            "invoice_no invoice invoice_id invoice_number transaction_id order_no basket_id receipt_id receipt order",
        ),
        (SessionId, Anywhere, "user_session session visit_id"),
        (Timestamp, Events, "event_time event_timestamp action_time invoice_date order_date order_time purchase_date"),
        (Timestamp, Events, "transaction_date date_time created_at date time ts"),
        (Event, Anywhere, "event_type event_name"),
        (Event, Events, "action behavior_type type"),
        (Quantity, Anywhere, "qty units"),
        (Quantity, NotEvents, "stock inventory stock_quantity stock_qty inventory_quantity stock_level on_hand"),
        (Type, NotEvents, "edge_type relation"),
        (SubstituteId, Anywhere, "substitute substitute_sku replacement_id alternative_id"),
        (InStock, NotEvents, "availability available is_in_stock stock_status"),
        (StoreId, NotEvents, "store_code store location_id branch_id warehouse_id"),
        (UpdatedAt, NotEvents, "last_updated as_of timestamp"),
    ]
};

/// A quantity beside one of these is more likely sold than in stock.
pub const SALE_TIMES: &str =
    "date invoice_date order_date order_time purchase_date transaction_date sale_date event_time";

/// Columns that hold a category's levels, the widest first.
pub const CATEGORY_LEVELS: &str = "department category_l1 category_l2 category_l3 category_l4 subcategory aisle \
    item_category2 item_category3 item_category4 item_category5";

/// Columns that each hold one of a product's attributes, under our name for it.
pub const ATTRIBUTES: &[(&str, &str)] = &[
    ("gender", "gender google_shopping_gender"),
    ("age_group", "age_group google_shopping_age_group"),
    ("colour", "colour color"),
    ("size", "shoe_size clothing_size"),
    ("species", "species pet_type"),
    ("active_ingredient", "active_ingredient active_ingredients"),
];

/// Columns that say what became of an order, and their words for one that came to nothing.
pub const ORDER_STATES: &str = "order_status status financial_status";
pub const CANCELLED_STATES: &str = "cancelled canceled refunded voided returned wc_cancelled wc_refunded";
/// Unlike a cancellation, these can still turn into a purchase.
pub const UNPAID_STATES: &str = "failed expired wc_failed";
/// Columns in which a time or a yes marks a cancelled order.
pub const CANCELLATIONS: &str = "cancelled_at canceled_at cancelled canceled is_cancelled";

/// What a spreadsheet puts in the first cell of a row that sums up the others.
pub const TOTALS: [&str; 5] = ["total", "totals", "total:", "grand total", "subtotal"];

#[derive(Clone, Copy, PartialEq)]
pub enum EventType {
    Event(EventKind),
    Return,
    /// Known, and of no use to us.
    Other,
}

pub const EVENTS: &[(EventType, &str)] = &[
    (EventType::Event(EventKind::View), "view viewed view_item product_view product_viewed detail click pv"),
    (EventType::Event(EventKind::Cart), "cart add_to_cart added_to_cart product_added basket"),
    (EventType::Event(EventKind::Purchase), "purchase purchased transaction order ordered order_completed buy sale"),
    (EventType::Return, "return returned refund refunded cancel cancelled canceled cancellation"),
    (
        EventType::Other,
        "remove_from_cart view_cart start_checkout begin_checkout checkout wishlist add_to_wishlist fav",
    ),
    (EventType::Other, "page_view view_item_list impression search like share review"),
];

pub const AVAILABILITY: &[(bool, &str)] = &[
    (true, "in_stock limited_availability limited low_stock backorder on_backorder available"),
    (false, "out_of_stock sold_out unavailable preorder on_display_to_order discontinued"),
];

/// The names in one of the lists above, made plain.
pub fn words(list: &str) -> impl Iterator<Item = String> {
    list.split_whitespace().map(plain)
}

/// `word` must be plain.
pub fn has_word(list: &str, word: &str) -> bool {
    !word.is_empty()
        && list.split_whitespace().any(|listed| listed.bytes().filter(|&byte| byte != b'_').eq(word.bytes()))
}

pub fn meaning<T: Copy>(table: &[(T, &str)], word: &str) -> Option<T> {
    table.iter().find(|(_, list)| has_word(list, word)).map(|&(meaning, _)| meaning)
}
