//! A stored ranker names its features, and is served by those names.

use std::fs;

use itertools::Itertools;
use standin_core::{
    Matrix, digest,
    model::{LinkScorer, Model, Ranker, Stored, Trained},
};

use crate::harness::{SAMPLE_MODELS, Site, eventually};

/// The sample shop's two models, each with a change to its ranker.
fn changed_models(change: impl Fn(&mut Ranker)) -> Vec<Trained> {
    let mut models = Vec::<Trained>::from_bytes(&fs::read(&*SAMPLE_MODELS).unwrap()).unwrap();
    for trained in &mut models {
        match &mut trained.model {
            Model::Substitutes(model) => change(&mut model.ranker.as_mut().unwrap().learned.as_mut().unwrap().ranker),
            Model::Links(model) => match &mut model.scorer {
                LinkScorer::Ranker { ranker, .. } => change(ranker),
                LinkScorer::DotProduct { .. } => panic!("the default has a ranker"),
            },
        }
    }
    models
}

#[test]
fn the_order_of_a_models_features_does_not_matter() {
    let site = Site::with_trained_sample();
    let service = site.serve();
    let answers = || {
        let substitutes = service.get("/substitutes/P00000001?k=50").ok()["substitutes"].clone();
        (substitutes, service.get("/recommendations/shopper-1").ok()["products"].clone())
    };
    let before = answers();
    let reversed = changed_models(|Ranker { features, mlp }| {
        assert!(features.iter().all_unique());
        features.reverse();
        let weights = &mut mlp.layers[0].weights;
        *weights = Matrix::new(weights.width(), weights.iter().rev().flatten().copied().collect());
    });
    site.write("reversed.models", reversed.to_bytes());
    site.ok(&["models", "publish", "reversed.models"]);
    eventually("both are served", || service.state("substitutes") == 3 && service.state("links") == 4);
    assert_eq!(answers(), before);
}

#[test]
fn a_model_with_an_unknown_feature_is_refused_everywhere() {
    let site = Site::with_trained_sample();
    site.publish_sample_models();
    let later = changed_models(|ranker| ranker.features[3] = "moon_phase".into());
    let refusal = ["the feature \"moon_phase\"", "Upgrade Standin"];
    site.write("later.models", later.to_bytes());
    site.fails(&["models", "publish", "later.models"]).says(&refusal);

    // As if a later release had published it as version 3.
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).join("");
    let bytes = later[0].model.to_bytes();
    let checksum = hex(&digest(&[&3i32.to_le_bytes(), &0i32.to_le_bytes(), &bytes]));
    let sql =
        format!("UPDATE model_chunks SET bytes = '\\x{}', checksum = '\\x{checksum}' WHERE version = 3", hex(&bytes));
    site.write("replace.sql", sql);
    assert!(site.client("psql").args(["-Xq", "-f"]).arg(site.path("replace.sql")).status().unwrap().success());
    site.fails(&["models", "activate", "3"]).says(&refusal);
    site.fails(&["export", "substitutes", "out.csv"]).says(&refusal);
    site.fails(&["train", "--refresh"]).says(&refusal);
    assert_eq!(site.serve().state("substitutes"), 1);
    assert!(site.read("log").contains("moon_phase"));
}
