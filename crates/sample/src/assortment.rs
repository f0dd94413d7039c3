//! What the synthetic shop sells. The brands are invented.

pub struct ShelfKind {
    pub category: &'static str,
    /// Different words for the same need, so that titles alone do not give the substitutes away.
    pub names: &'static [&'static str],
    pub sizes: &'static [&'static str],
    pub price: f64,
    pub allergen: Option<&'static str>,
}

const fn kind(
    category: &'static str,
    names: &'static [&'static str],
    sizes: &'static [&'static str],
    price: f64,
    allergen: &'static str,
) -> ShelfKind {
    ShelfKind { category, names, sizes, price, allergen: if allergen.is_empty() { None } else { Some(allergen) } }
}

const SMALL: &[&str] = &["125 g", "250 g", "500 g"];
const LARGE: &[&str] = &["500 g", "1 kg"];
const BOTTLE: &[&str] = &["500 ml", "1 l", "2 l"];
const CANS: &[&str] = &["6 x 330 ml", "12 x 330 ml", "1.5 l"];
const PIECES: &[&str] = &["6 pack", "12 pack"];

/// Each pair goes together.
pub const KINDS: &[[ShelfKind; 2]] = &[
    [
        kind("Pantry > Italian", &["Spaghetti", "Linguine", "Tagliatelle"], LARGE, 1.4, "gluten"),
        kind("Pantry > Italian", &["Tomato Pasta Sauce", "Marinara", "Arrabbiata Sauce"], SMALL, 1.9, ""),
    ],
    [
        kind("Snacks > Savoury", &["Tortilla Chips", "Nachos", "Corn Chips"], SMALL, 1.6, ""),
        kind("Snacks > Savoury", &["Salsa", "Tomato Chilli Dip", "Pico de Gallo"], SMALL, 1.8, ""),
    ],
    [
        kind("Breakfast > Cereal", &["Granola", "Muesli", "Oat Clusters"], LARGE, 2.9, "gluten"),
        kind("Dairy > Milk", &["Whole Milk", "Semi-Skimmed Milk", "Fresh Milk"], BOTTLE, 0.9, "milk"),
    ],
    [
        kind("Drinks > Hot", &["Ground Coffee", "Espresso Blend", "Filter Coffee"], SMALL, 3.2, ""),
        kind("Dairy > Plant-based", &["Oat Drink", "Barista Oat Milk", "Rice Drink"], BOTTLE, 1.3, ""),
    ],
    [
        kind("Bakery > Bread", &["Sourdough Loaf", "Farmhouse Bread", "Bloomer"], LARGE, 2.1, "gluten"),
        kind("Dairy > Butter", &["Salted Butter", "Spreadable Butter", "Creamery Butter"], SMALL, 1.7, "milk"),
    ],
    [
        kind("Drinks > Hot", &["Black Tea", "Breakfast Tea", "Assam Tea"], SMALL, 2.2, ""),
        kind("Snacks > Sweet", &["Shortbread", "Butter Biscuits", "Digestives"], SMALL, 1.2, "gluten"),
    ],
    [
        kind("Pantry > Asian", &["Basmati Rice", "Jasmine Rice", "Long Grain Rice"], LARGE, 1.8, ""),
        kind("Pantry > Asian", &["Korma Sauce", "Tikka Masala Sauce", "Curry Sauce"], SMALL, 2.0, ""),
    ],
    [
        kind("Meat > Beef", &["Beef Burgers", "Quarter Pounders", "Steak Patties"], LARGE, 4.5, ""),
        kind("Bakery > Bread", &["Burger Buns", "Brioche Rolls", "Soft Baps"], PIECES, 1.5, "gluten"),
    ],
    [
        kind("Dairy > Cheese", &["Mature Cheddar", "Red Leicester", "Gouda"], SMALL, 2.3, "milk"),
        kind("Snacks > Savoury", &["Water Crackers", "Crispbread", "Oatcakes"], SMALL, 1.1, "gluten"),
    ],
    [
        kind("Produce > Salad", &["Salad Leaves", "Romaine Lettuce", "Rocket"], SMALL, 1.0, ""),
        kind("Pantry > Condiments", &["Vinaigrette", "French Dressing", "Balsamic Dressing"], BOTTLE, 2.4, ""),
    ],
    [
        kind("Dairy > Yoghurt", &["Greek Yoghurt", "Skyr", "Natural Yoghurt"], LARGE, 1.6, "milk"),
        kind("Produce > Fruit", &["Blueberries", "Raspberries", "Mixed Berries"], SMALL, 2.0, ""),
    ],
    [
        kind("Pantry > Spreads", &["Peanut Butter", "Almond Butter", "Nut Spread"], SMALL, 2.2, "nuts"),
        kind("Pantry > Spreads", &["Strawberry Jam", "Berry Conserve", "Fruit Preserve"], SMALL, 1.5, ""),
    ],
    [
        kind("Frozen > Meals", &["Margherita Pizza", "Cheese Pizza", "Stonebaked Pizza"], LARGE, 3.0, "gluten"),
        kind("Drinks > Soft", &["Cola", "Diet Cola", "Cola Zero"], CANS, 2.8, ""),
    ],
    [
        kind("Dairy > Eggs", &["Free Range Eggs", "Barn Eggs", "Large Eggs"], PIECES, 1.9, "eggs"),
        kind("Meat > Pork", &["Smoked Bacon", "Streaky Rashers", "Pancetta"], SMALL, 2.1, ""),
    ],
    [
        kind("Frozen > Meals", &["Fish Fingers", "Breaded Cod", "Battered Haddock"], LARGE, 3.4, "fish"),
        kind("Frozen > Potatoes", &["Oven Fries", "Potato Wedges", "Crinkle Fries"], LARGE, 1.7, ""),
    ],
    [
        kind("Frozen > Desserts", &["Vanilla Ice Cream", "Gelato", "Frozen Custard"], BOTTLE, 2.9, "milk"),
        kind("Bakery > Cakes", &["Apple Pie", "Fruit Crumble", "Apple Strudel"], LARGE, 2.6, "gluten"),
    ],
    [
        kind("Health > Hair", &["Shampoo", "Daily Hair Wash", "Cleansing Shampoo"], BOTTLE, 3.1, ""),
        kind("Health > Hair", &["Conditioner", "Hair Mask", "Detangling Rinse"], BOTTLE, 3.3, ""),
    ],
    [
        kind("Health > Dental", &["Toothpaste", "Whitening Paste", "Mint Tooth Gel"], SMALL, 2.0, ""),
        kind("Health > Dental", &["Toothbrushes", "Soft Brushes", "Bamboo Toothbrushes"], PIECES, 3.0, ""),
    ],
    [
        kind("Household > Laundry", &["Laundry Liquid", "Washing Gel", "Detergent"], BOTTLE, 3.8, ""),
        kind("Household > Laundry", &["Fabric Softener", "Fabric Conditioner", "Laundry Rinse"], BOTTLE, 2.2, ""),
    ],
    [
        kind("Baby > Changing", &["Nappies", "Diapers", "Nappy Pants"], PIECES, 4.0, ""),
        kind("Baby > Changing", &["Baby Wipes", "Water Wipes", "Sensitive Wipes"], PIECES, 3.5, ""),
    ],
];

pub const BRANDS: &[&str] = &[
    "Alderwick",
    "Brightmoor",
    "Corvane",
    "Dunhollow",
    "Elmsgate",
    "Fernlow",
    "Gullhaven",
    "Harrowdene",
    "Ivelstow",
    "Juniper Row",
    "Kestrelby",
    "Larkmead",
    "Mossvale",
    "Northwold",
    "Oakenfield",
    "Pennywhistle",
];

/// A word for the title, the tag that goes with it, and what it does to the price.
pub const STYLES: &[(&str, Option<&str>, f64)] = &[
    ("Organic", Some("organic"), 1.35),
    ("Everyday", Some("budget"), 0.7),
    ("Finest", Some("premium"), 1.5),
    ("Classic", None, 1.0),
    ("Family", None, 0.9),
];

/// Joined into invented range names, which tell a large shop's many shelves of one kind apart.
pub const SYLLABLES: &[&str] = &[
    "ba", "co", "da", "fe", "ga", "hi", "jo", "ka", "le", "mi", "no", "pa", "ri", "so", "ta", "vu", "wen", "xo", "yar",
    "zel",
];
