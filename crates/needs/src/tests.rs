use itertools::Itertools;
use standin_core::{
    Product,
    input::{NeedRule, NeedSort},
};

use crate::{Lexicon, Needs};

/// From `Title; field: value; …`.
fn product(text: &str) -> Product {
    let mut parts = text.split("; ");
    let mut product = Product { title: parts.next().map(Into::into), ..Product::default() };
    for (field, value) in parts.map(|part| part.split_once(": ").unwrap()) {
        let list = Some(value.split('|').filter(|&entry| entry != "none").map(Into::into).collect());
        match field {
            "category" => product.category = Some(value.into()),
            "size" => product.size = Some(value.into()),
            "group" => product.group_id = Some(value.into()),
            "tags" => product.tags = list,
            "allergens" => product.allergens = list,
            "attributes" => product.attributes = list,
            _ => panic!("{field}"),
        }
    }
    product
}

/// As the files of traps write it: `claim`, `weak-claim?`, `fit=value` and `+caution`.
fn written(needs: &Needs) -> String {
    let claims = needs.claims.iter().map(|claim| format!("{}{}", claim.name, if claim.is_weak { "?" } else { "" }));
    let fits = needs.fits.iter().map(|fit| fit.label().to_string());
    claims.chain(fits).chain(needs.cautions().map(|name| format!("+{name}"))).sorted().join(" ")
}

#[track_caller]
fn assert_reads(lexicon: &Lexicon, cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        assert_eq!(written(&lexicon.read(&product(text))), *expected, "{text}");
    }
}

#[test]
fn every_language_avoids_its_traps() {
    let (lexicon, mut wrong) = (Lexicon::built_in(), Vec::new());
    for language in ["en", "de", "es", "fr", "it", "nl"] {
        let path = format!("{}/traps/{language}.csv", env!("CARGO_MANIFEST_DIR"));
        let rows: Vec<_> =
            csv::ReaderBuilder::new().comment(Some(b'#')).from_path(path).unwrap().records().try_collect().unwrap();
        assert!(rows.len() >= 30, "{language}");
        for row in rows {
            let product = Product { title: Some(row[0].into()), category: Some(row[1].into()), ..Product::default() };
            let read = written(&lexicon.read(&product));
            wrong.extend(
                (read != row[2]).then(|| format!("{language}: {:?} is read as {read:?}, not {:?}", &row[0], &row[2])),
            );
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn every_context_that_a_rule_names_is_defined() {
    let rules = crate::rules::built_in();
    for context in rules.iter().flat_map(|rule| rule.category.split('|')).filter_map(|entry| entry.split_once('@')) {
        assert!(rules.iter().any(|rule| rule.sort == NeedSort::Context && rule.need == context.1), "{context:?}");
    }
}

#[test]
fn tags_categories_and_attributes_are_read() {
    assert_reads(
        &Lexicon::built_in(),
        &[
            ("Oat Bar; tags: gluten-free|new", "gluten-free?"),
            ("Gluten Free Oat Bar; tags: gluten-free", "gluten-free"),
            ("Bean Patty; category: Frozen > Vegan & Vegetarian", "vegetarian?"),
            ("Bean Patty; category: Kosher & Halal", ""),
            ("Oat Bar; attributes: gluten_free=yes|vegan=no|diet=halal", "gluten-free halal"),
            ("Trail Boot Size 5; attributes: shoe size=8,50|colour=wine|gender=female", "gender=women size=8.5"),
            ("Parka; attributes: größe=Medium|age_group=kids", "age=child size=m"),
            ("Parka; attributes: size=One Size", ""),
            ("Coffee; attributes: size=500 g", ""),
            ("Parka; size: XL; group: parka", "size=xl"),
            ("Radishes; size: 1 bunch", ""),
        ],
    );
}

#[test]
fn spellings_of_an_allergen_are_one() {
    let lexicon = Lexicon::built_in();
    let read = |entry: &str| lexicon.read(&product(&format!("Bar; allergens: {entry}")));
    for entry in ["Peanuts", "peanut", "en:peanuts", "Erdnüsse", "cacahuetes"] {
        assert_eq!(read(entry).allergens().unwrap(), ["peanut"], "{entry}");
    }
    for entry in ["nuts", "may contain peanuts"] {
        assert!(
            !read(entry).is_known_to_lack("peanut") && !read(entry).allows_allergens_of(&read("peanuts")),
            "{entry}"
        );
    }
    assert!(read("milk").is_known_to_lack("peanut") && !lexicon.read(&product("Bar")).is_known_to_lack("peanut"));
}

#[test]
fn pairs_conflict_as_a_shopper_would_say() {
    let lexicon = Lexicon::built_in();
    for (wanted, offered, expected) in [
        ("Peanut Free Spread", "Coconut & Peanut Spread", "peanut-free"),
        ("Peanut Free Spread", "Nut Free Sunflower Spread", ""),
        ("Dairy Free Slices", "Vegan Slices", ""),
        ("Vegan Slices", "Dairy Free Slices", "vegan"),
        ("Dairy Free Slices", "Dairy Free Slices; allergens: milk", "dairy-free"),
        ("Gluten Free Bar", "Bar; tags: gluten-free", ""),
        ("Bar; tags: gluten-free", "Bar", "unconfirmed:gluten-free"),
        ("Non-Alcoholic Merlot", "Merlot", "alcohol-free"),
        ("Grape Juice", "Merlot", "adds:alcohol"),
        ("Turkey Bacon", "Smoked Bacon", "adds:pork"),
        ("Fudge", "Peanut Fudge", "adds:peanut"),
        ("Fudge; allergens: milk", "Peanut Fudge; allergens: milk", "peanut"),
        ("Fudge", "Fudge; allergens: milk", "adds:milk"),
        ("9V Batteries", "AA Batteries", "battery=9v"),
        ("9V Batteries", "Long Life Batteries", "unconfirmed:battery=9v"),
        ("Long Life Batteries", "9V Batteries", ""),
        ("Cat Food Chicken", "Dog Food Chicken", "species=cat"),
        ("Chicken Pate", "Cat Food Chicken Pate", "adds:species=cat"),
        ("Women's Socks", "Unisex Socks", ""),
        ("Infant Formula Stage 1", "Infant Formula Stage 2", "age=stage:1 unconfirmed:age"),
        ("Soy Infant Formula", "Infant Formula", "active_ingredient=soy unconfirmed:active_ingredient"),
        ("Ibuprofen 200 mg", "Ibuprofen Caplets 200 mg", ""),
        ("Ibuprofen", "Ibuprofen & Codeine", "unconfirmed:active_ingredient"),
        ("Cough Syrup", "Dry Cough Syrup", "unconfirmed:active_ingredient"),
        ("Children's Ibuprofen", "Ibuprofen", "age=child unconfirmed:age"),
    ] {
        let (own, theirs, mut labels) = (lexicon.read(&product(wanted)), lexicon.read(&product(offered)), Vec::new());
        own.check(&theirs, false, &mut |conflict| labels.push(conflict.label()));
        assert_eq!(labels.iter().sorted().dedup().join(" "), expected, "{offered} for {wanted}");
    }
}

#[test]
fn a_shop_adds_needs_and_switches_them_off() {
    let rule = |line: &str| {
        let (need, sort, value, phrase, category) = line.split(',').collect_tuple().unwrap();
        NeedRule {
            need: need.into(),
            sort: sort.parse().unwrap(),
            value: value.into(),
            phrase: phrase.into(),
            category: category.into(),
        }
    };
    let rules = [
        "organic,claim,,organic|bio,",
        "voltage,fit,#v,# v,Tools > Power",
        "fitting,fit,,e14|e27,",
        "vegan,claim,,,Plant Corner",
        "halal,strict,,,",
        "kosher,off,,,",
        "gluten-free,off,,,Cosmetics",
        "sugar-free,off,,sugar free,",
        "peanut,off,,peanut gallery,",
    ];
    assert_reads(
        &Lexicon::new(&rules.map(rule)),
        &[
            ("Bio Apples", "organic"),
            ("Saw 18V; category: Home > Tools > Power", "voltage=18v"),
            ("Saw 18V; category: Tools", ""),
            ("Saw; attributes: voltage=18 V", "voltage=18v"),
            ("Bulb E27", "fitting=e27"),
            ("Patty; category: Plant corner", "vegan"),
            ("Patty; tags: halal", "halal"),
            ("Kosher Patty", ""),
            ("Gluten Free Balm; category: Cosmetics", ""),
            ("Gluten Free Bar; category: Snacks", "gluten-free"),
            ("Sugar Free Mints", ""),
            ("Peanut Gallery Tickets", ""),
        ],
    );
}
