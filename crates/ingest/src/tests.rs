//! Seeded property tests: values are written as shops' systems write them, and must be read back as they were.

use std::ops::ControlFlow;

use chrono::DateTime;
use itertools::Itertools;
use rand::prelude::*;
use serde_json::{Value, json};
use standin_core::input::Record;

use crate::{Importer, IngestError, Problem, ReadOptions, Sink};

impl Sink for Vec<Record> {
    fn take(&mut self, record: Record) -> ControlFlow<()> {
        self.push(record);
        ControlFlow::Continue(())
    }

    fn end_file(&mut self) {}
}

fn read(name: &str, content: impl AsRef<[u8]>) -> Result<Vec<Record>, IngestError> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), content).unwrap();
    let mut records = Vec::new();
    Importer::open(&[folder.path().join(name)], ReadOptions::default())?.read(&mut records)?;
    Ok(records)
}

fn delimited(separator: u8, header: [&str; 2], values: impl IntoIterator<Item = String>) -> Vec<u8> {
    let mut file = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
    file.write_record(header).unwrap();
    for (number, value) in values.into_iter().enumerate() {
        file.write_record([format!("p{number}"), value]).unwrap();
    }
    file.into_inner().unwrap()
}

fn field(records: Vec<Record>, name: &str) -> Vec<Value> {
    let value = |record| match record {
        Record::Product(patch) => patch.fields[name].clone(),
        other => panic!("not a product: {other:?}"),
    };
    records.into_iter().map(value).collect()
}

#[test]
fn any_text_survives_every_separator_and_json() {
    let random = &mut StdRng::seed_from_u64(1);
    let pieces = ["tea", "Größe", "緑茶", ",", ";", "|", "\t", "\"", "'", " ", "=1+1", "\\", "0017"];
    let title = |_| format!("a{}z", (0..6).map(|_| pieces.choose(random).unwrap()).join(""));
    let titles = (0..200).map(title).collect_vec();
    for &separator in b",;|\t" {
        let file = delimited(separator, ["sku", "name"], titles.clone());
        assert_eq!(field(read("catalog.csv", file).unwrap(), "title"), titles, "{}", char::from(separator));
    }
    let lines = titles.iter().enumerate().map(|(id, title)| json!({"sku": id, "name": title})).join("\n");
    assert_eq!(field(read("catalog.jsonl", lines).unwrap(), "title"), titles);
}

#[test]
fn prices_survive_every_notation() {
    let random = &mut StdRng::seed_from_u64(2);
    let cents = (0..300).map(|at| random.random_range(1..10u64.pow(2 + at % 8))).collect_vec();
    let expected = cents.iter().map(|&cents| cents as f64 / 100.0).collect_vec();
    let notations =
        [("$", ",", ".", ""), ("", ".", ",", " €"), ("CHF ", "'", ".", ""), ("", " ", ",", " zł"), ("", "", ".", "")];
    for (before, thousands, decimal, after) in notations {
        let write = |cents: &u64| {
            let whole = (cents / 100).to_string();
            let whole = whole.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).join(thousands);
            format!("{before}{whole}{decimal}{:02}{after}", cents % 100)
        };
        let file = delimited(b';', ["sku", "price"], cents.iter().map(write));
        assert_eq!(field(read("prices.csv", file).unwrap(), "price"), expected, "{}", write(&123_456));
    }
}

#[test]
fn times_survive_every_notation() {
    let random = &mut StdRng::seed_from_u64(3);
    let minute = |_| DateTime::from_timestamp_secs(60 * random.random_range(20_000_000..29_000_000)).unwrap();
    let times = (0..200).map(minute).collect_vec();
    for format in
        ["%+", "%s", "%s000", "%d/%m/%Y %H:%M", "%-m/%-d/%y %-I:%M %p", "%d.%m.%Y %T", "%b %d, %Y %R", "%F %T UTC"]
    {
        let rows = times.iter().map(|time| format!("u\tp\t{}", time.format(format))).join("\n");
        let time = |record| if let Record::Event(event) = record { event.time } else { None };
        let records = read("events.tsv", format!("user_id\tsku\tdate\n{rows}")).unwrap();
        assert_eq!(records.into_iter().filter_map(time).collect_vec(), times, "{format}");
    }
}

#[test]
fn a_value_that_the_file_does_not_settle_is_refused_with_its_line() {
    for (content, line) in [("sku;price\na;2\nb;1.299\n", 3), ("user_id,sku,date\nu,a,01/02/2025\n", 2)] {
        let error = read("file.csv", content).unwrap_err();
        assert!(matches!(error.problem, Problem::Ambiguous { .. }) && error.line == Some(line), "{error}");
    }
}

#[test]
fn a_file_cut_inside_a_quotation_is_never_read_as_whole() {
    let whole = "sku,name\na,Tea\nb,\"Green, loose\"\n";
    let quoted = whole.find('"').unwrap() + 1..=whole.rfind('"').unwrap();
    for end in quoted {
        assert!(matches!(read("cut.csv", &whole[..end]).unwrap_err().problem, Problem::OpenQuote), "{end}");
    }
}
